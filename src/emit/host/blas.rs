//! A dispatched BLAS call keeps its arguments, and names the device's routine beside the host's:
//!
//! ```c
//! cblas_daxpy(n, 2, x, 1, y, 1);
//! O2C_DISPATCH(O2C_DEFAULT_DEVICE, o2c_cblas_daxpy, cblas_daxpy, n, 2, x, 1, y, 1);
//! ```

use super::Glue;
use crate::emit::precedence::Precedence;
use crate::offload::blas::BlasCall;
use crate::source::TokenRange;

impl Glue<'_> {
    pub(super) fn blas_call(&mut self, call: &BlasCall) {
        let (callee, routine) = (self.program.at(call.callee), call.routine);
        let device = call.device.map_or("O2C_DEFAULT_DEVICE".into(), |number| self.expression(number, Precedence::Or));
        let interface = if routine.is_cblas { "cblas_" } else { "" };
        let precision = if routine.is_double { 'd' } else { 's' };
        let start = format!("O2C_DISPATCH({device}, o2c_{interface}{precision}{}, ", routine.operation.name());
        let with_parenthesis = TokenRange { start: callee.start, end: callee.end + 1 };
        self.edits.restructure(with_parenthesis, vec![start.into(), callee.into(), ", ".into()]);
    }
}
