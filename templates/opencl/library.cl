{#-
Functions of the C library that OpenCL C lacks, in the "C" locale. `first` and `second` are the spaces of the pointers.
-#}
{%- match (helper, arguments) %}

{% when ("memcpy", [first, second]) %}
__{{ first }} void *{{ name }}(__{{ first }} void *to, const __{{ second }} void *from, size_t length) {
  for (size_t i = 0; i < length; i++) ((__{{ first }} char *)to)[i] = ((const __{{ second }} char *)from)[i];
  return to;
}

{% when ("memmove", [first, second]) %}
__{{ first }} void *{{ name }}(__{{ first }} void *to, const __{{ second }} void *from, size_t length) {
  if ((size_t)to <= (size_t)from) return {{ self.needs("memcpy").of(first).of(second) }}(to, from, length);
  while (length--) ((__{{ first }} char *)to)[length] = ((const __{{ second }} char *)from)[length];
  return to;
}

{% when ("memset", [first]) %}
__{{ first }} void *{{ name }}(__{{ first }} void *to, int value, size_t length) {
  for (size_t i = 0; i < length; i++) ((__{{ first }} char *)to)[i] = value;
  return to;
}

{% when ("memcmp", [first, second]) %}
int {{ name }}(const __{{ first }} void *a, const __{{ second }} void *b, size_t length) {
  int difference = 0;
  for (size_t i = 0; i < length && !difference; i++) difference = ((const __{{ first }} uchar *)a)[i] - ((const __{{ second }} uchar *)b)[i];
  return difference;
}

{% when ("memchr", [first]) %}
__{{ first }} void *{{ name }}(const __{{ first }} void *memory, int wanted, size_t length) {
  for (__{{ first }} char *at = (__{{ first }} char *)memory; length--; at++)
    if (*at == (char)wanted) return at;
  return 0;
}

{% when ("strlen", [first]) %}
size_t {{ name }}(const __{{ first }} char *text) {
  size_t length = 0;
  while (text[length]) length++;
  return length;
}

{% when ("strncmp", [first, second]) %}
int {{ name }}(const __{{ first }} char *a, const __{{ second }} char *b, size_t limit) {
  for (; limit && *a && *a == *b; limit--) a++, b++;
  return limit ? (uchar)*a - (uchar)*b : 0;
}

{% when ("strcmp", [first, second]) %}
int {{ name }}(const __{{ first }} char *a, const __{{ second }} char *b) { return {{ self.needs("strncmp").of(first).of(second) }}(a, b, ULONG_MAX); }

{% when ("strncpy", [first, second]) %}
__{{ first }} char *{{ name }}(__{{ first }} char *to, const __{{ second }} char *from, size_t length) {
  for (size_t i = 0; i < length; i++) to[i] = *from ? *from++ : 0;
  return to;
}

{% when ("strcpy", [first, second]) %}
__{{ first }} char *{{ name }}(__{{ first }} char *to, const __{{ second }} char *from) { return {{ self.needs("memcpy").of(first).of(second) }}(to, from, {{ self.needs("strlen").of(second) }}(from) + 1); }

{% when ("strncat", [first, second]) %}
__{{ first }} char *{{ name }}(__{{ first }} char *to, const __{{ second }} char *from, size_t limit) {
  __{{ first }} char *end = to + {{ self.needs("strlen").of(first) }}(to);
  while (limit-- && *from) *end++ = *from++;
  *end = 0;
  return to;
}

{% when ("strcat", [first, second]) %}
__{{ first }} char *{{ name }}(__{{ first }} char *to, const __{{ second }} char *from) { return {{ self.needs("strncat").of(first).of(second) }}(to, from, ULONG_MAX); }

{% when ("strchr", [first]) %}
__{{ first }} char *{{ name }}(const __{{ first }} char *text, int wanted) { return {{ self.needs("memchr").of(first) }}(text, wanted, {{ self.needs("strlen").of(first) }}(text) + 1); }

{% when ("strrchr", [first]) %}
__{{ first }} char *{{ name }}(const __{{ first }} char *text, int wanted) {
  for (size_t i = {{ self.needs("strlen").of(first) }}(text) + 1; i--;)
    if (text[i] == (char)wanted) return (__{{ first }} char *)text + i;
  return 0;
}

{% when ("strstr", [first, second]) %}
__{{ first }} char *{{ name }}(const __{{ first }} char *text, const __{{ second }} char *wanted) {
  for (const size_t length = {{ self.needs("strlen").of(second) }}(wanted); {{ self.needs("strncmp").of(first).of(second) }}(text, wanted, length); text++)
    if (!*text) return 0;
  return (__{{ first }} char *)text;
}

{% when ("isdigit", []) %}
int {{ name }}(int c) { return c >= '0' && c <= '9'; }

{% when ("isupper", []) %}
int {{ name }}(int c) { return c >= 'A' && c <= 'Z'; }

{% when ("islower", []) %}
int {{ name }}(int c) { return c >= 'a' && c <= 'z'; }

{% when ("isalpha", []) %}
int {{ name }}(int c) { return {{ self.needs("isupper") }}(c) || {{ self.needs("islower") }}(c); }

{% when ("isalnum", []) %}
int {{ name }}(int c) { return {{ self.needs("isalpha") }}(c) || {{ self.needs("isdigit") }}(c); }

{% when ("isspace", []) %}
int {{ name }}(int c) { return c == ' ' || (c >= '\t' && c <= '\r'); }

{% when ("isblank", []) %}
int {{ name }}(int c) { return c == ' ' || c == '\t'; }

{% when ("iscntrl", []) %}
int {{ name }}(int c) { return (c >= 0 && c < ' ') || c == 127; }

{% when ("isprint", []) %}
int {{ name }}(int c) { return c >= ' ' && c < 127; }

{% when ("isgraph", []) %}
int {{ name }}(int c) { return c > ' ' && c < 127; }

{% when ("ispunct", []) %}
int {{ name }}(int c) { return {{ self.needs("isgraph") }}(c) && !{{ self.needs("isalnum") }}(c); }

{% when ("isxdigit", []) %}
int {{ name }}(int c) { return {{ self.needs("isdigit") }}(c) || (c >= 'a' && c <= 'f') || (c >= 'A' && c <= 'F'); }

{% when ("toupper", []) %}
int {{ name }}(int c) { return {{ self.needs("islower") }}(c) ? c - 'a' + 'A' : c; }

{% when ("tolower", []) %}
int {{ name }}(int c) { return {{ self.needs("isupper") }}(c) ? c - 'A' + 'a' : c; }

{% when ("putchar", []) %}
int {{ name }}(int c) { return printf("%c", c) < 0 ? -1 : (uchar)c; }

{% when ("print_text", [first]) %}
// `%*.*s`, for a string that is not a literal.
int {{ name }}(const __{{ first }} char *text, int width, int precision) {
  int length = 0;
  while (length != precision && text[length]) length++;
  for (int i = length; i < width; i++) printf(" ");
  for (int i = 0; i < length; i++) printf("%c", text[i]);
  for (int i = length; i < -width; i++) printf(" ");
  return 0;
}

{% when ("puts", ["constant"]) %}
int {{ name }}(const __constant char *text) { return printf("%s\n", text) < 0 ? -1 : 1; }

{% when ("puts", [first]) %}
int {{ name }}(const __{{ first }} char *text) { return {{ self.needs("print_text").of(first) }}(text, 0, -1), {{ self.needs("putchar") }}('\n'); }

{% when ("fputs", [first]) %}
int {{ name }}(const __{{ first }} char *text) { return {{ self.needs("print_text").of(first) }}(text, 0, -1), 1; }

{% when ("fflush", []) %}
int {{ name }}(void) { return 0; }

{% when ("quotient", [ty]) %}
{{ ty }}2 {{ name }}({{ ty }} a, {{ ty }} b) { return ({{ ty }}2)(a / b, a % b); }

{% when ("div", [ty]) %}
// The struct that is given, `div_t` or its kin, is defined further down.
#define {{ name }}(type, a, b) (((union { {{ ty }}2 o2c_pair; type o2c_struct; }){ {{- self.needs("quotient").of(ty) }}(a, b)}).o2c_struct)

{% when ("isnormal", [ty]) %}
int {{ name }}({{ ty }} x) { return isnormal(x); }

{% when ("fpclassify", [ty]) %}
int {{ name }}(int not_number, int infinite, int normal, int subnormal, int zero, {{ ty }} x) {
  return isnan(x) ? not_number : isinf(x) ? infinite : isnormal(x) ? normal : x != 0 ? subnormal : zero;
}

{% when ("compare", [op, ty]) %}
int {{ name }}({{ ty }} a, {{ ty }} b) { return {{ op }}(a, b); }

{% when ("sincos", [first, second, ty]) %}
void {{ name }}({{ ty }} angle, __{{ first }} {{ ty }} *sine, __{{ second }} {{ ty }} *cosine) {
  {{ ty }} own;
  *sine = sincos(angle, &own);
  *cosine = own;
}

{% when ("isinf_sign", [ty]) %}
int {{ name }}({{ ty }} x) { return isinf(x) ? (x < 0 ? -1 : 1) : 0; }

{% when ("scalbln", [ty]) %}
{{ ty }} {{ name }}({{ ty }} x, long power) { return ldexp(x, (int)clamp(power, -10000L, 10000L)); }

{% when ("popcount", []) %}
int {{ name }}(uint bits) { return popcount(bits); }

{% when ("popcountl", []) %}
int {{ name }}(ulong bits) { return popcount(bits); }

{% when ("clz", []) %}
int {{ name }}(uint bits) { return clz(bits); }

{% when ("clzl", []) %}
int {{ name }}(ulong bits) { return clz(bits); }

{% when ("ctz", []) %}
int {{ name }}(uint bits) { return popcount(~bits & (bits - 1)); }

{% when ("ctzl", []) %}
int {{ name }}(ulong bits) { return popcount(~bits & (bits - 1)); }

{% when ("ffs", []) %}
int {{ name }}(int bits) { return bits ? {{ self.needs("ctz") }}(bits) + 1 : 0; }

{% when ("ffsl", []) %}
int {{ name }}(long bits) { return bits ? {{ self.needs("ctzl") }}(bits) + 1 : 0; }

{% when ("parity", []) %}
int {{ name }}(uint bits) { return popcount(bits) & 1; }

{% when ("parityl", []) %}
int {{ name }}(ulong bits) { return popcount(bits) & 1; }

{% when ("bswap16", []) %}
ushort {{ name }}(ushort bits) { return as_ushort(as_uchar2(bits).s10); }

{% when ("bswap32", []) %}
uint {{ name }}(uint bits) { return as_uint(as_uchar4(bits).s3210); }

{% when ("bswap64", []) %}
ulong {{ name }}(ulong bits) { return as_ulong(as_uchar8(bits).s76543210); }

{% else %}
{% endmatch %}
