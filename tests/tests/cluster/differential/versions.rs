//! Does this version of the server install what the model says it does? `scripts/test-versions` asks
//! each in turn.

use crdlint_schema::{Api, ApiServer, Crd};
use serde_json::{Value, json};

use super::server::Server;
use super::{Tally, schemas};

const RULES: &str = include_str!("../../../../schema/src/cel/cases/rules.txt");
const FIXTURE: &str = include_str!("../../../../schema/src/cel/cases/fixture.json");

fn with_spec(spec: &Value) -> Value {
    schemas::crd_with(Api::V1, vec![json!({"type": "object", "properties": {"spec": spec}})])
}

fn recorded_rules() -> impl Iterator<Item = Value> {
    let fixture: Value = serde_json::from_str(FIXTURE).unwrap();
    RULES.lines().filter(|line| !line.is_empty() && !line.starts_with('#')).map(move |line| {
        let mut spec = fixture["schema"].clone();
        spec["x-kubernetes-validations"] = json!([{"rule": line[15..]}]);
        with_spec(&spec)
    })
}

fn keywords() -> Vec<Value> {
    let ruled =
        |rule: Value| with_spec(&json!({"type": "integer", "x-kubernetes-validations": [rule]}));
    let mut selectable = with_spec(&json!({"type": "string"}));
    selectable["spec"]["versions"][0]["selectableFields"] = json!([{"jsonPath": ".spec"}]);
    let either = json!({
        "x-kubernetes-int-or-string": true, "maxLength": 9,
        "x-kubernetes-validations": [{"rule": "type(self) == int || isQuantity(self)"}],
    });
    vec![
        selectable,
        ruled(json!({"rule": "self >= oldSelf.orValue(0)", "optionalOldSelf": true})),
        ruled(json!({"rule": "self >= oldSelf", "optionalOldSelf": true})),
        ruled(json!({"rule": "self > 0", "optionalOldSelf": false})),
        with_spec(&json!({"type": "array", "maxItems": 100, "items": either})),
        with_spec(&json!({"type": "integer", "format": "int32", "default": 2_147_483_648_i64})),
        with_spec(
            &json!({"type": "integer", "format": "int32", "default": 1, "maximum": 4_294_967_295_i64}),
        ),
        with_spec(&json!({"type": "string", "format": "k8s-short-name", "default": "A"})),
    ]
}

#[test]
fn rules_and_keywords_install_where_the_table_says() {
    let Some(server) = Server::v1() else { return };
    let (model, mut tally) = (server.model(), Tally::default());
    // On the default version, `cel` holds the server to the recorded rules.
    let is_other = model.version() != Default::default();
    for crd in keywords().into_iter().chain(recorded_rules().filter(|_| is_other)) {
        let mut by_version = model.problems_by_version(&Crd::from_json(&crd)).into_iter();
        let (_, problems) = by_version.find(|(version, _)| *version == model.version()).unwrap();
        let reply = server.try_crd(&crd);
        let mut spec =
            crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"].clone();
        spec["properties"].take();
        tally.record(match (problems.is_empty(), reply.is_ok()) {
            (true, true) => Ok("installed"),
            (false, false) => Ok("refused"),
            // A known gap: the model does not know what only an older version lets through.
            (false, true)
                if is_other && !ApiServer::default().problems(&Crd::from_json(&crd)).is_empty() =>
            {
                Ok("refused only later")
            }
            _ => Err(format!("{spec}\nengine: {problems:?}\nserver: {}", reply.body["message"])),
        });
    }
    tally.finish(&format!("CRDs on {}", model.version()), &["installed", "refused"]);
}
