//! NaNs and infinities.

use super::Text;
use super::values::predicate;
use crate::problem::kernel::{FloatOperation, Number, Operator, ValueUse};

const PROMISE: &str = "`-cl-fast-relaxed-math`, `-cl-finite-math-only` and `-ffast-math` promise that there are no NaNs \
                       or infinities, and this kernel was built with one of them";
const DROPS_TESTS: &str = "the compiler may delete the test, or give it either result";

pub fn not_finite(
    operation: &FloatOperation,
    operands: &[Number],
    is_nan: bool,
    stored: Option<&ValueUse>,
    is_fast_math: bool,
) -> Text {
    let joined = |separator: &str| operands.iter().map(Number::to_string).collect::<Vec<_>>().join(separator);
    let (subject, expression) = match operation {
        FloatOperation::Operator(operator) => {
            let (symbol, name) = operator.symbol_and_name();
            (format!("a floating-point {name}"), joined(&format!(" {symbol} ")))
        }
        FloatOperation::MultiplyAdd => ("a multiply-add".into(), joined(" + ").replacen(" + ", " * ", 1)),
        FloatOperation::Conversion(bits) => {
            let ty = if *bits == 16 { "half" } else { "float" };
            (format!("a conversion to `{ty}`"), format!("({ty}){}", joined("")))
        }
        FloatOperation::Function(name) => (format!("`{name}`"), format!("{name}({})", joined(", "))),
    };
    let repair = match operation {
        FloatOperation::Operator(Operator::Divide) => "test the divisor first, or keep it away from 0",
        FloatOperation::Function(_) => "keep the arguments in the range where the function is finite",
        _ => "scale the values down, or use a wider type",
    };
    let made = if is_nan { "a NaN" } else { "an infinity" };
    let used = stored.map_or_else(|| "is tested under fast-math options".into(), predicate);
    Text::new(format!("{subject} makes {made}, which {used}"))
        .note(format!("{expression} gives {made}"))
        .with(is_fast_math.then_some(PROMISE), Text::note)
        .with(stored.is_none().then_some(DROPS_TESTS), Text::note)
        .help(if is_fast_math { format!("{repair}; or build without that option") } else { repair.into() })
}

pub fn nan_test() -> Text {
    Text::new("a NaN is tested for under fast-math options")
        .label("the value is a NaN")
        .note(PROMISE)
        .note(DROPS_TESTS)
        .help("build without that option, or test the bits, as in `(as_uint(x) & 0x7fffffff) > 0x7f800000`")
}
