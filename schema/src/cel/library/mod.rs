//! The functions and operators, by topic. Each module answers for the calls that it knows.

mod convert;
mod formats;
mod lists;
mod malformed;
mod network;
mod operators;
mod quantity;
mod strings;
mod template;
mod time;
mod url;
mod version;

use crdlint_manifest::Budget;

pub(super) use self::url::Url;
pub(super) use lists::sorted;
pub(super) use network::Cidr;
pub(super) use operators::Operator;
pub(super) use quantity::Quantity;
pub(super) use template::check as check_template;
pub(super) use time::Timestamp;

use super::outcome::{Outcome, Stop, rule_budget, text_steps};
use super::value::Value;
use crate::{ApiServer, Feature};

/// None for a call that is another module's.
type Answer<'s> = Result<Option<Value<'s>>, Stop>;

/// What a function of one argument makes of a constant.
pub(crate) fn apply(name: &str, constant: &Value<'static>) -> Outcome<'static> {
    call(name, std::slice::from_ref(constant), &ApiServer::default(), &rule_budget())
}

/// Calls a function. A method's receiver is its first argument.
pub(super) fn call<'s>(
    name: &str,
    args: &[Value<'s>],
    server: &ApiServer,
    budget: &Budget,
) -> Outcome<'s> {
    budget.spend(steps_to_read(args))?;
    function(name, args, server, budget)
}

/// The same for an operator, which most calls are of. Some topics give it more types, by its `name`.
#[inline(always)]
pub(super) fn operate<'s, const N: usize>(
    (operator, name): (Operator, &str),
    args: [&Value<'s>; N],
    server: &ApiServer,
    budget: &Budget,
) -> Outcome<'s> {
    budget.spend(steps_to_read(args))?;
    let by_topic = || function(name, &args.map(Value::clone), server, budget);
    operators::call(operator, &args, budget)?.map_or_else(by_topic, Ok)
}

#[inline]
fn steps_to_read<'v, 's: 'v>(args: impl IntoIterator<Item = &'v Value<'s>>) -> usize {
    let length = |arg: &Value| match arg {
        Value::String(text) => text.len(),
        Value::Bytes(bytes) => bytes.len(),
        Value::Url(url) => url.len(),
        _ => 0,
    };
    text_steps(args.into_iter().map(length).sum())
}

#[inline(never)]
fn function<'s>(
    name: &str,
    args: &[Value<'s>],
    server: &ApiServer,
    budget: &Budget,
) -> Outcome<'s> {
    if matches!((name, args), ("lists.range", [Value::Int(..0)]))
        && server.has(Feature::NegativeRangeError)
    {
        return Err(Stop::error("the size of `lists.range` is negative"));
    }
    let modules: [&dyn Fn() -> Answer<'s>; 9] = [
        &|| strings::call(name, args, &server.patterns, budget),
        &|| lists::call(name, args, budget),
        &|| convert::call(name, args),
        &|| time::call(name, args),
        &|| network::call(name, args),
        &|| url::call(name, args),
        &|| quantity::call(name, args),
        &|| version::call(name, args),
        &|| formats::call(name, args),
    ];
    modules.iter().find_map(|module| module().transpose()).unwrap_or_else(|| {
        let types: Vec<_> = args.iter().map(Value::type_name).collect();
        Err(Stop::error(format!("`{name}` does not take ({})", types.join(", "))))
    })
}
