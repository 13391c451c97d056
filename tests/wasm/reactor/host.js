// Loads the library that main_wasip1.go makes, and prints what its exports give.
const wasi = new (require("wasi").WASI)({ version: "preview1" });
let library;
const view = () => new DataView(library.memory.buffer);
const test = {
	mix: (a, b, c, d, e) => a + Number(b >> 40n) + c + d + e,
	read(text, length, into) {
		view().setInt32(into, view().getUint8(text) + length, true);
		return 1;
	},
	again: (depth) => library.descend(depth),
};

const bytes = require("fs").readFileSync(process.argv[2]);
WebAssembly.instantiate(bytes, { ...wasi.getImportObject(), test }).then(({ instance }) => {
	library = instance.exports;
	wasi.initialize(instance);
	console.log(library.scalars(-1, 5n << 40n, 0.25, 100, 1));
	console.log(view().getInt32(library.pointers() + 4, true));
	console.log(library.descend(100), library.descend(3));

	// The memory grows in few steps, and yet can be filled up to the engine's limit.
	const megabytes = () => library.memory.buffer.byteLength / (1 << 20);
	const sizes = new Set();
	let calls = 0, intact = 0;
	for (; megabytes() < 126; calls++) {
		intact = library.hold();
		if (megabytes() > 40 && megabytes() < 110) sizes.add(megabytes());
	}
	console.log(intact == calls, calls > 110, sizes.size < 12);
});
