use crate::{mutating_webhook, pod};
use kadmit::{ApiRequest, Builder, Constraint, Error, Phase, Server, WebhookReply};
use serde_json::json;

const LEGACY: &str = "--admission-control=DefaultTolerationSeconds,Priority,ServiceAccount,LimitRanger";

fn mutators(constraints: impl IntoIterator<Item = Constraint>) -> Result<String, Error> {
    let server = constraints.into_iter().fold(Server::builder().flag(LEGACY), Builder::constraint).start()?;
    Ok(server.chain(Phase::Mutating).join(" "))
}

#[test]
fn the_order_in_a_flag_is_ignored() {
    assert_eq!(mutators([]).unwrap(), "LimitRanger ServiceAccount Priority DefaultTolerationSeconds");
}

#[test]
fn a_plugin_moves_no_further_than_its_constraint_asks() {
    let after = mutators([Constraint::new("LimitRanger").after("Priority")]);
    assert_eq!(after.unwrap(), "ServiceAccount Priority LimitRanger DefaultTolerationSeconds");
    let before = mutators([Constraint::new("DefaultTolerationSeconds").before("ServiceAccount")]);
    assert_eq!(before.unwrap(), "LimitRanger DefaultTolerationSeconds ServiceAccount Priority");
}

#[test]
fn a_cycle_is_named() {
    let error =
        mutators([Constraint::new("LimitRanger").after("Priority"), Constraint::new("Priority").after("LimitRanger")]);
    let message = error.unwrap_err().to_string();
    assert!(message.contains("cycle") && message.contains("Priority -> LimitRanger"), "{message}");
}

#[test]
fn a_constraint_on_a_plugin_that_is_off_is_a_note() {
    let server = Server::builder().constraint(Constraint::new("AlwaysPullImages").after("Priority")).start().unwrap();
    assert!(server.notes()[0].contains("AlwaysPullImages is off by default"), "{:?}", server.notes());
}

#[test]
fn a_reordered_chain_gives_another_result() {
    let code = |builder: Builder| {
        let name_class =
            |_: &_| WebhookReply::patch(json!([{"op": "add", "path": "/spec/priorityClassName", "value": "high"}]));
        let server = builder.webhook("class.example.com", name_class).start().unwrap();
        server
            .create_all("{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: high}, value: 9}")
            .unwrap();
        server.create(&mutating_webhook("class.example.com")).unwrap();
        server.handle(ApiRequest::create(pod("web"))).code
    };
    assert_eq!(code(Server::builder()), 403);
    assert_eq!(code(Server::builder().constraint(Constraint::new("Priority").after("MutatingAdmissionWebhook"))), 201);
}

#[test]
fn a_fork_goes_its_own_way() {
    let server = Server::builder().start().unwrap();
    server.create(&pod("shared")).unwrap();
    let fork = server.fork();
    assert_eq!(fork.create(&pod("next")).unwrap(), server.create(&pod("next")).unwrap());
    fork.create(&pod("own")).unwrap();
    assert_eq!([&server, &fork].map(|it| it.list::<serde_json::Value>("pods", "").unwrap().len()), [2, 3]);
}

#[test]
fn a_misspelt_resource_does_not_look_empty() {
    let server = Server::builder().start().unwrap();
    assert!(server.list::<serde_json::Value>("deployments.apps", "").unwrap().is_empty());
    let error = server.list::<serde_json::Value>("deployments", "").unwrap_err();
    assert!(error.to_string().contains("no resource \"deployments\""), "{error}");
    assert!(matches!(server.get::<serde_json::Value>("Pod", "default", "web"), Err(Error::Input(_))));
}

#[test]
fn a_server_that_does_not_start_says_why() {
    let error = Server::builder().flag("--enable-admission-plugins=Nothing").start().unwrap_err();
    assert!(matches!(&error, Error::Startup(message) if message.contains("Nothing")), "{error}");
}
