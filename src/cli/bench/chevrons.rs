//! Rewrites `kernel<<<grid, block>>>(arguments)`, which the emulator's compiler cannot read, as a call.

const LAUNCHER: &str = "template <class... o2c_parameter> struct o2c_launcher {
  const void *o2c_code;
  dim3 o2c_grid, o2c_block;
  size_t o2c_shared;
  cudaStream_t o2c_stream;
  void operator()(o2c_parameter... o2c_values) const {
    void *o2c_arguments[] = {(void *)&o2c_values..., nullptr};
    cudaLaunchKernel(o2c_code, o2c_grid, o2c_block, o2c_arguments, o2c_shared, o2c_stream);
  }
};
template <class... o2c_parameter>
static o2c_launcher<o2c_parameter...> o2c_configure(void (*)(o2c_parameter...), const void *o2c_code, dim3 o2c_grid,
                                                    dim3 o2c_block, size_t o2c_shared = 0, cudaStream_t o2c_stream = 0) {
  return {o2c_code, o2c_grid, o2c_block, o2c_shared, o2c_stream};
}
#line 1
";

pub fn rewrite(source: &str) -> String {
    let (mut text, mut rest) = (LAUNCHER.to_owned(), source);
    while let Some((before, after)) = rest.split_once("<<<")
        && let Some((configuration, tail)) = after.split_once(">>>")
    {
        let (head, kernel) = before.split_at(start_of_kernel(before));
        if kernel.trim().is_empty() {
            text += &format!("{before}<<<");
            rest = after;
        } else {
            text += &format!("{head}o2c_configure({kernel}, O2C_KERNEL_ADDRESS({}), {configuration})", kernel.trim());
            rest = tail;
        }
    }
    text + rest
}

/// Where the name that ends the text begins. It may have template arguments.
fn start_of_kernel(text: &str) -> usize {
    let mut depth = 0;
    let is_part = |character: char| {
        depth += i32::from(character == '>');
        let is_inside = depth > 0;
        depth -= i32::from(character == '<');
        is_inside || character.is_alphanumeric() || "_:".contains(character)
    };
    text.trim_end().trim_end_matches(is_part).len()
}

#[cfg(test)]
mod tests {
    use super::{LAUNCHER, rewrite};

    #[test]
    fn a_launch_becomes_a_call() {
        assert_eq!(
            &rewrite("if (a > b) sum<float, 4><<<n / 2, 64>>>(x);")[LAUNCHER.len()..],
            "if (a > b) o2c_configure(sum<float, 4>, O2C_KERNEL_ADDRESS(sum<float, 4>), n / 2, 64)(x);"
        );
        assert_eq!(&rewrite("// <<<>>>\nx = 1 << 2;")[LAUNCHER.len()..], "// <<<>>>\nx = 1 << 2;");
    }
}
