// Sizes, alignments and offsets.
#include <stdalign.h>
#include <stddef.h>
#include <stdint.h>

#define FACTS(T, m) sizeof(T), _Alignof(T), offsetof(T, m)
#define PACKED(...) _Pragma("pack(push, 1)") __VA_ARGS__; _Pragma("pack(pop)")

struct plain { char a; double b; short c; };
struct wide { char a; long double b; __int128 c; _Complex float d; };
struct bits { char a : 3; int b : 30; long : 0; char c; unsigned : 5; _Bool d : 1; long e : 40; char z; };
struct unnamed { char a; long : 7; char z; };
struct __attribute__((packed)) tight { char a; int b : 20; long c; };
struct tail { char a; int b; } __attribute__((packed, aligned(2)));
struct members { char a; int b __attribute__((packed)), c; alignas(32) char d; alignas(long) char e, f; };
struct flexible { short n; double values[]; };
struct anonymous { char a; union { int b; struct { char c; double d; }; }; char e; };
union mixed { char a[9]; int b; long c : 3; };
struct empty {};
struct atomics { char a; _Atomic struct { char b[8]; } c; _Atomic(short) d; };
typedef int loose __attribute__((aligned(1)));
typedef struct { char a; } __attribute__((aligned(64))) line;
typedef float padded[3] __attribute__((aligned(16)));
typedef int word __attribute__((mode(DI)));
struct typedefs { char a; loose b; line c; char d; padded e; word f; };
typedef float four __attribute__((vector_size(16)));
#pragma pack(push, 2)
struct limited { char a; long b; int c : 31; char d; };
#pragma pack(pop)
struct restored { char a; long b; };
PACKED(struct by_macro { char a; long b; })
struct after_macro { char a; long b; };
enum __attribute__((packed)) small { SMALL = 200 };
enum big { BIG = 1L << 40, AFTER_BIG, NEGATIVE = -1 };
enum high { HIGH = 0x80000000u };

const size_t facts[] = {
    FACTS(struct plain, c), FACTS(struct wide, d), FACTS(struct bits, z), FACTS(struct unnamed, z),
    FACTS(struct tight, c), FACTS(struct tail, b), FACTS(struct members, c), FACTS(struct members, f),
    FACTS(struct flexible, values[2]), FACTS(struct anonymous, d), FACTS(union mixed, b), FACTS(struct atomics, d),
    FACTS(struct typedefs, b), FACTS(struct typedefs, e), FACTS(struct typedefs, f), FACTS(struct limited, d),
    FACTS(struct restored, b), FACTS(struct by_macro, b), FACTS(struct after_macro, b), sizeof(struct empty),
    sizeof(enum small), sizeof(enum big), sizeof(enum high), sizeof(max_align_t), AFTER_BIG, HIGH, NEGATIVE,
    sizeof(int_fast16_t), (size_t)&((struct anonymous *)0)->e, _Alignof(padded), sizeof(loose[3]),
};

int elided[][2] = {1, 2, 3}, designated[] = {[4] = 1, 2, [1 ... 2] = 0};
struct plain records[] = {1, 2, 3, {4}, [3].b = 5, 6, 7};
char text[] = "a\n\x41\101\u00e9" "b", braced[] = {"abc"}, rows[][3] = {"ab", "cd", 'e'};
const size_t lengths[] = {sizeof elided, sizeof designated, sizeof records, sizeof text, sizeof braced, sizeof rows};
