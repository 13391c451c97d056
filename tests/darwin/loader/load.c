// Does the work of the kernel and of dyld: maps the segments, fills them in, and starts the program.
// usage: loader SLIDE PROGRAM ARGUMENT...

#include "loader.h"

#include <err.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { THREAD = 0x5, SEGMENT = 0x19, FIXUPS = 0x80000022, MAIN = 0x80000028 };
enum { HEADER_SIZE = 32, READ_ONLY_AFTER_FIXUPS = 0x10, MAX_SEGMENTS = 16, MAX_WORDS = 4096 };

struct segment {
    uint32_t kind, size;
    char name[16];
    uint64_t address, length, offset, stored;
    uint32_t most_protection, protection, sections, flags;
};

static struct segment *segments[MAX_SEGMENTS];
static uint64_t slide;

static char *start_of(int segment) { return (char *)(segments[segment]->address + slide); }

static uint64_t number(uint8_t **at, int is_signed) {
    uint64_t value = 0;
    int bits = 0;
    uint8_t byte;
    do {
        byte = *(*at)++;
        value |= (uint64_t)(byte & 0x7f) << bits;
        bits += 7;
    } while (byte & 0x80);
    return is_signed && byte & 0x40 && bits < 64 ? value | ~0ull << bits : value;
}

static void rebase(uint8_t *at) {
    for (char *place = 0; *at;) {
        int opcode = *at >> 4, small = *at++ & 15;
        uint64_t count = 0;
        switch (opcode) {
        case 1: break;
        case 2: place = start_of(small) + number(&at, 0); break;
        case 3: place += number(&at, 0); break;
        case 4: place += 8 * small; break;
        case 5: count = small; break;
        case 6: count = number(&at, 0); break;
        default: errx(2, "unknown opcode %d among the rebases", opcode);
        }
        for (; count > 0; count--, place += 8) *(uint64_t *)place += slide;
    }
}

static void bind(uint8_t *at) {
    char *name = 0;
    uint64_t addend = 0;
    for (char *place = 0; *at;) {
        int opcode = *at >> 4, small = *at++ & 15;
        switch (opcode) {
        case 1: case 3: case 5: break;
        case 2: number(&at, 0); break;
        case 4: name = (char *)at; at += strlen(name) + 1; break;
        case 6: addend = number(&at, 1); break;
        case 7: place = start_of(small) + number(&at, 0); break;
        case 8: place += number(&at, 0); break;
        case 9: *(char **)place = (char *)find_import(name + 1) + addend; place += 8; break;
        default: errx(2, "unknown opcode %d among the bindings", opcode);
        }
    }
}

// Linux leaves empty the register that macOS keeps the thread pointer in, and uses its neighbour.
static void redirect_thread_pointer(char *start, uint64_t length) {
#ifdef __aarch64__
    enum { READ_TPIDRRO = 0xd53bd060, READ_TPIDR = 0xd53bd040 };
    for (uint32_t *word = (uint32_t *)start; (char *)word < start + length; word++)
        if (*word == READ_TPIDRRO) *word = READ_TPIDR;
    __builtin___clear_cache(start, start + length);
#endif
}

static void map(int file, int nth) {
    struct segment *segment = segments[nth];
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE;
    char *start = mmap(start_of(nth), segment->length, PROT_READ | PROT_WRITE, flags, -1, 0);
    if (start != start_of(nth) || pread(file, start, segment->stored, segment->offset) != segment->stored)
        err(2, "cannot map %s", segment->name);

    if (segment->protection & PROT_EXEC) redirect_thread_pointer(start, segment->stored);
    mprotect(start, segment->length, segment->protection);
}

// `words` has the count of arguments, the arguments, the environment and the executable's path.
static void start(char *entry, int is_called, char **words) {
    prepare_thread();
    if (is_called) ((void (*)(long, char **))entry)((long)words[0], words + 1);
#ifdef __x86_64__
    __asm__ volatile("mov %0, %%rsp; jmp *%1" : : "r"(words), "r"(entry) : "memory");
#endif
    errx(2, "the program did not start");
}

int main(int argc, char **argv) {
    int file = argc < 3 ? -1 : open(argv[2], O_RDONLY);
    uint8_t *bytes = mmap(0, lseek(file, 0, SEEK_END), PROT_READ, MAP_PRIVATE, file, 0);
    if (bytes == MAP_FAILED) errx(2, "usage: loader SLIDE PROGRAM ARGUMENT...");
    slide = strtoull(argv[1], 0, 0);

    int count = 0, is_called = 0;
    char *entry = 0;
    uint32_t *header = (uint32_t *)bytes, *command = header + HEADER_SIZE / 4;
    for (int left = header[4]; left > 0; left--, command += command[1] / 4) {
        uint64_t *operands = (uint64_t *)(command + 2);
        switch (command[0]) {
        case SEGMENT:
            segments[count] = (struct segment *)command;
            if (segments[count]->protection) map(file, count);
            count++;
            break;
        case FIXUPS: rebase(bytes + command[2]); bind(bytes + command[4]); break;
        case MAIN: entry = start_of(1) + operands[0]; is_called = 1; break;
        case THREAD: entry = (char *)operands[1 + 16] + slide; break;
        }
    }
    for (int nth = 0; nth < count; nth++)
        if (segments[nth]->flags & READ_ONLY_AFTER_FIXUPS)
            mprotect(start_of(nth), segments[nth]->length, PROT_READ);

    char *words[MAX_WORDS] = {(char *)(long)(argc - 2)}, **next = words + 1;
    for (char **from = argv + 2; *from;) *next++ = *from++;
    next++;
    for (char **from = environ; *from;) *next++ = *from++;
    next[1] = argv[2];
    start(entry, is_called, words);
}
