//go:build faketime

package runtime

// The playground's fake clock is not implemented. This stops the build, and says why.
const _ int = "-tags faketime needs -runtime=go"
