{% include "opencl/base.cl" %}
{% include "opencl/atomic.cl" %}
{% include "opencl/team.cl" %}
{% include "opencl/lock.cl" %}
{% include "opencl/library.cl" %}
{% include "opencl/heap.cl" %}
{% include "opencl/complex.cl" %}
