package runtime_test

import (
	"os"
	"os/exec"
	"os/signal"
	"regexp"
	"runtime/debug"
	"syscall"
	"testing"
)

// inOwnProcess reports whether the test is running alone in a process with the given environment.
// If not, it starts such a process, and fails the test if that does.
func inOwnProcess(t *testing.T, env ...string) bool {
	if os.Getenv("OWN_PROCESS") == t.Name() {
		return true
	}
	command := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$", "-test.timeout=2m")
	command.Env = append(append(os.Environ(), env...), "OWN_PROCESS="+t.Name())
	if output, err := command.CombinedOutput(); err != nil {
		t.Errorf("with %v: %v\n%s", env, err, output)
	}
	return false
}

var levelSetting = regexp.MustCompile(`^(GOAMD64=v\d|GOARM64=v\d\.\d(,\w+)*)$`)

func TestBuildInfoIsWhole(t *testing.T) {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		t.Fatal("there is no build information")
	}
	if info.Path != "tuco/tests/runtime.test" {
		t.Errorf("the first line gives the path %q", info.Path)
	}
	if last := info.Settings[len(info.Settings)-1]; !levelSetting.MatchString(last.Key + "=" + last.Value) {
		t.Errorf("the last setting is %v", last)
	}
}

func TestInheritedIgnoredSignalsStayIgnored(t *testing.T) {
	if os.Getenv("OWN_PROCESS") == "" {
		signal.Ignore(syscall.SIGTSTP, syscall.SIGTTOU, syscall.SIGHUP)
		defer signal.Reset() // which undoes only Notify
		defer signal.Notify(make(chan os.Signal, 1), syscall.SIGTSTP, syscall.SIGTTOU, syscall.SIGHUP)
	}
	if !inOwnProcess(t) {
		return
	}
	ignored := func() string {
		status, _ := os.ReadFile("/proc/self/status")
		return string(regexp.MustCompile(`SigIgn:.*`).Find(status))
	}

	before := ignored()
	signal.Notify(make(chan os.Signal, 1), syscall.SIGTSTP, syscall.SIGHUP)
	during := ignored()
	signal.Reset()
	if after := ignored(); after != before || during == before {
		t.Errorf("before Notify %s, then %s, and after Reset %s", before, during, after)
	}
}

// The kernel gives a signal to the first thread if it can, and Stop is quicker than that one wakes.
// A signal is still lost if that thread has taken it, but not yet begun the handler.
func TestSignalSentBeforeStopIsDelivered(t *testing.T) {
	needKernel(t, "queues signals itself")
	const tries = 200
	delivered := 0
	for range tries {
		c := make(chan os.Signal, 1)
		signal.Notify(c, syscall.SIGUSR2)
		syscall.Kill(os.Getpid(), syscall.SIGUSR2)
		signal.Stop(c)
		delivered += len(c)
	}
	if delivered < tries*3/4 {
		t.Errorf("%d of %d signals were delivered", delivered, tries)
	}
}
