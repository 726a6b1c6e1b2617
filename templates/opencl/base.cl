{#-
What the helpers for OpenCL C kernels build on. src/emit/opencl/library.rs renders them.
None is `static`: PoCL lets all work-groups share a local variable that is passed to such a function.
-#}
{%- match (helper, arguments) %}

{% when ("double", []) %}
#pragma OPENCL EXTENSION cl_khr_fp64 : enable

{% when ("wide_atomics", []) %}
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable

{% when ("wide_addresses", []) %}
_Static_assert(sizeof(size_t) == 8, "the host has 64-bit addresses, and this device has not");

{% when ("null", []) %}
#ifndef NULL
#define NULL 0
#endif

{% when ("bytes", [length]) %}
typedef struct { uchar at[{{ length }}]; } {{ name }};

{% when ("grid_loop", []) %}
// Neighbouring work-items take neighbouring iterations. In groups of one, as on a CPU, each takes a run of them.
long o2c_run(long count) { return count > 0 ? (count - 1) / (long)get_global_size(0) + 1 : 0; }
long o2c_first(long count) { return get_global_id(0) * (get_local_size(0) > 1 ? 1 : o2c_run(count)); }
long o2c_end(long count) { return get_local_size(0) > 1 ? count : min(count, o2c_first(count) + o2c_run(count)); }
long o2c_stride(void) { return get_local_size(0) > 1 ? get_global_size(0) : 1; }

{% when ("fence", []) %}
// Orders this work-item's accesses for the whole device. `mem_fence` does so only for its group, which
// is enough on a CPU alone: the runtime stops on a GPU that has neither of the other forms.
void {{ name }}(void) {
#if __OPENCL_C_VERSION__ == 200 || defined(__opencl_c_atomic_order_seq_cst) && __OPENCL_C_VERSION__ >= 300
  atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE | CLK_LOCAL_MEM_FENCE, memory_order_seq_cst, memory_scope_device);
#elif defined(O2C_HAS_PTX)
  __asm__ volatile("membar.gl;" ::: "memory");
#else
  mem_fence(CLK_GLOBAL_MEM_FENCE | CLK_LOCAL_MEM_FENCE);
#endif
}

{% when ("stop", []) %}
// A work-item cannot end the program. The host does, when the kernel is over.
void {{ name }}(__global int *fault) { atomic_xchg(fault, 1); }

{% when ("assert", []) %}
#define __assert_fail(text, file, line, function) \
  (printf("%s:%d: assertion `%s` failed\n", file, line, text), {{ self.needs("stop") }}(o2c_fault))
#define assert(condition) ((condition) != 0 ? (void)0 : __assert_fail(#condition, __FILE__, __LINE__, 0))

{% when ("product", ["o2c_complex_float"]) %}
#define {{ name }} {{ self.needs("multiply").of("float") }}

{% when ("product", ["o2c_complex_double"]) %}
#define {{ name }} {{ self.needs("multiply").of("double") }}

{% when ("and", ["o2c_complex_float"]) | ("and", ["o2c_complex_double"]) %}
{%- let ty = arguments[0] %}
{{ ty }} {{ name }}({{ ty }} a, {{ ty }} b) { return ({{ ty }})(any(a != 0) && any(b != 0), 0); }

{% when ("or", ["o2c_complex_float"]) | ("or", ["o2c_complex_double"]) %}
{%- let ty = arguments[0] %}
{{ ty }} {{ name }}({{ ty }} a, {{ ty }} b) { return ({{ ty }})(any(a != 0) || any(b != 0), 0); }

{% when ("sum", [ty]) %}
{{ ty }} {{ name }}({{ ty }} a, {{ ty }} b) { return a + b; }

{% when ("difference", [ty]) %}
{{ ty }} {{ name }}({{ ty }} a, {{ ty }} b) { return a - b; }

{% when ("product", [ty]) %}
{{ ty }} {{ name }}({{ ty }} a, {{ ty }} b) { return a * b; }

{% when ("min", [ty]) %}
{{ ty }} {{ name }}({{ ty }} a, {{ ty }} b) { return b < a ? b : a; }

{% when ("max", [ty]) %}
{{ ty }} {{ name }}({{ ty }} a, {{ ty }} b) { return b > a ? b : a; }

{% when ("bit_and", [ty]) %}
{{ ty }} {{ name }}({{ ty }} a, {{ ty }} b) { return a & b; }

{% when ("bit_or", [ty]) %}
{{ ty }} {{ name }}({{ ty }} a, {{ ty }} b) { return a | b; }

{% when ("bit_xor", [ty]) %}
{{ ty }} {{ name }}({{ ty }} a, {{ ty }} b) { return a ^ b; }

{% when ("nand", [ty]) %}
{{ ty }} {{ name }}({{ ty }} a, {{ ty }} b) { return ~(a & b); }

{% when ("and", [ty]) %}
{{ ty }} {{ name }}({{ ty }} a, {{ ty }} b) { return a && b; }

{% when ("or", [ty]) %}
{{ ty }} {{ name }}({{ ty }} a, {{ ty }} b) { return a || b; }

{% when ("replace", [ty]) %}
{{ ty }} {{ name }}({{ ty }} a, {{ ty }} b) { return b; }

{% else %}
{% endmatch %}
