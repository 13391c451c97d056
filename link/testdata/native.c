// Uses each kind of section and symbol that a C compiler makes. `answer` returns 42.

extern const char from_go;
extern int absent(void) __attribute__((weak));

static int zeroed[100];
int tentative;
int counter = 3;
static const char *const words[] = {"one", "two"};
volatile __int128 dividend = (__int128)12 << 70, divisor = (__int128)1 << 70;

__attribute__((weak)) int chosen(void) { return 100; }

static int first_letter(int word) { return words[word][0]; }
int (*letter)(int) = first_letter;

// Go's code does not align the stack as C's does.
__attribute__((force_align_arg_pointer)) int answer(void) {
    zeroed[counter] += counter;
    tentative += absent ? absent() : 4;
    int from_libgcc = dividend / divisor;
    int letters = letter(1) - letter(0);
    return zeroed[3] + tentative + from_libgcc + letters + chosen() + from_go;
}
