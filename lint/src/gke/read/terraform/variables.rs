//! Gives variables their values: from the caller, a `.tfvars` file, a default, or the type's own.

use std::path::{Path, PathBuf};

use crdlint_manifest::Tree;
use hcl_edit::expr::Expression;
use hcl_edit::structure::Block;

use super::module::Module;
use super::scope::{Run, Scope};
use super::syntax;
use crate::gke::read::evaluation::{Data, Entries, Limits, Value};
use crate::input::Input;
use crate::input::digest::hash;
use crate::model::{Hides, Unchecked};

/// Where files for `-var-file` are usually kept.
const FOLDERS: &[&str] = &["", "env", "envs", "environments", "tfvars", "vars"];
const MOST_FILES: usize = 16;

/// The inputs of a root module: the files that Terraform loads by itself, then each other one on
/// top, after its path.
pub(super) fn assignments(input: &Input<'_>, run: &mut Run<'_>) -> Vec<(Option<PathBuf>, Entries)> {
    let name = |path: &Path| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        name.strip_suffix(".json").unwrap_or(&name).to_owned()
    };
    let files = FOLDERS.iter().flat_map(|folder| input.list(&input.folder().join(folder)));
    let (mut automatic, chosen): (Vec<PathBuf>, Vec<PathBuf>) =
        files.filter(|path| name(path).ends_with(".tfvars")).partition(|path| {
            path.parent() == Some(input.folder())
                && (name(path) == "terraform.tfvars" || name(path).ends_with(".auto.tfvars"))
        });
    automatic.sort_by_key(|path| name(path) != "terraform.tfvars");
    let common: Entries = automatic.iter().flat_map(|path| load(input, path, run)).collect();
    if chosen.len() > MOST_FILES {
        let message = format!("only the first {MOST_FILES} .tfvars files are tried");
        run.facts.unknown(run.source.place(0..0), message);
    }
    let on_top = |path: &PathBuf| {
        (Some(path.clone()), common.clone().into_iter().chain(load(input, path, run)).collect())
    };
    let variants: Vec<_> = chosen.iter().take(MOST_FILES).map(on_top).collect();
    if variants.is_empty() { vec![(None, common)] } else { variants }
}

fn load(input: &Input<'_>, path: &Path, run: &mut Run<'_>) -> Entries {
    let read = input.open(path).and_then(|source| {
        if path.extension().is_some_and(|extension| extension == "json") {
            let tree = Tree::parse(source.text.clone())?;
            let root = tree.documents().next();
            return Ok(root.map(|root| Value::from_yaml(root, &|span| source.place(span))));
        }
        let (body, nothing) = (syntax::parse(&source)?, Module::empty(input.folder()));
        let mut scope = Scope::new(run, &nothing, Entries::new());
        scope.frame.source = source.clone();
        Ok(Some(scope.body(&body, &source.place(0..0), &|_| true)))
    });
    let values = read.unwrap_or_else(|why| {
        let message = format!("cannot read {}: {why}", path.display());
        let digest = Some(hash(input.open(path).ok().map(|source| source.text.clone())));
        let file = Unchecked::file(path.to_owned(), message, false);
        run.facts.unknowns.push(Unchecked { hides: Hides::Pool, digest, ..file });
        None
    });
    values.and_then(|values| values.as_map().cloned()).unwrap_or_default()
}

pub(super) fn value(
    scope: &mut Scope<'_, '_>,
    block: &Block,
    given: Option<Value>,
) -> Option<Value> {
    let attribute = |key| block.body.get_attribute(key).map(|attribute| &attribute.value);
    let refuses_null = attribute("nullable").and_then(Expression::as_bool) == Some(false);
    let given = given.filter(|given| !(refuses_null && given.is_null()));
    let value = given.or_else(|| attribute("default").map(|default| scope.eval(default)))?;
    Some(match attribute("type") {
        Some(declared) => convert(scope, value, declared),
        None => value,
    })
}

/// Fills in a type's `optional` attributes, and turns text into the boolean or number that it
/// declares.
fn convert(scope: &mut Scope<'_, '_>, value: Value, declared: &Expression) -> Value {
    if !scope.run.limits.spend(0, &value.place) {
        return Limits::beyond(&value.place);
    }
    let primitive = match declared.as_variable().map(|name| name.as_str()) {
        Some("bool") => value.as_bool().map(Data::Bool),
        Some("number") => value.as_number().map(Data::Number),
        _ => None,
    };
    let data = primitive.or_else(|| {
        let call = declared.as_func_call()?;
        let inner = call.args.get(0)?;
        Some(match (call.name.name.as_str(), &value.data) {
            ("optional", Data::Null) => {
                let default = scope.eval(call.args.get(1)?);
                convert(scope, default, inner).data
            }
            ("optional", _) => convert(scope, value.clone(), inner).data,
            ("list" | "set", Data::List(items)) => {
                Data::list(items.iter().map(|item| convert(scope, item.clone(), inner)))
            }
            ("map", Data::Map(map)) => Data::map(
                map.iter().map(|(key, item)| (key.clone(), convert(scope, item.clone(), inner))),
            ),
            ("object", Data::Map(map)) => {
                scope.run.limits.spend_steps(map.len(), &value.place);
                let mut entries = Entries::clone(map);
                for (key, declared) in inner.as_object()?.iter() {
                    let key = scope.key(key).spelt()?;
                    let given = entries.remove(&key).unwrap_or_else(|| Data::Null.at(&value.place));
                    entries.insert(key, convert(scope, given, declared.expr()));
                }
                Data::Map(entries.into())
            }
            _ => return None,
        })
    });
    data.map_or_else(|| value.clone(), |data| data.at(&value.place))
}
