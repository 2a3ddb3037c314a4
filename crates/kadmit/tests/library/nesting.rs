//! Objects at the nesting limit, on a thread with the usual stack.

use kadmit::{ApiRequest, Server, WebhookReply};
use serde_json::json;

#[test]
fn the_deepest_object_fits_a_small_stack_and_a_webhook_cannot_deepen_it() {
    let test = || {
        let copy = json!([{"op": "copy", "from": "/metadata/managedFields", "path": "/metadata/managedFields/0/more"}]);
        let server =
            Server::builder().webhook("a.example.com", move |_| WebhookReply::patch(copy.clone())).start().unwrap();
        let revision = |levels: usize| {
            let data = format!("{}1{}", "{a: ".repeat(levels), "}".repeat(levels));
            format!("apiVersion: apps/v1\nkind: ControllerRevision\nmetadata: {{name: a}}\nrevision: 1\ndata: {data}")
        };
        assert!(server.create_all(&revision(512)).unwrap_err().to_string().contains("512 levels"));
        server.create_all(&revision(511)).unwrap();
        let target = json!({"apiVersion": "apps/v1", "kind": "ControllerRevision", "metadata": {"name": "a"}});
        assert_eq!(server.handle(ApiRequest::delete(&target)).code, 200);

        server.create(&crate::mutating_webhook("a.example.com")).unwrap();
        let mut pod = crate::pod("web");
        let fields = (0..508).fold(json!({}), |inner, _| [("f:a", inner)].into_iter().collect());
        pod["metadata"]["managedFields"] =
            json!([{"manager": "a", "operation": "Apply", "apiVersion": "v1", "fieldsType": "FieldsV1"}]);
        pod["metadata"]["managedFields"][0]["fieldsV1"] = fields;
        let refusal = server.handle(ApiRequest::create(pod)).into_result().unwrap_err();
        assert!(refusal.message.contains("512 levels"), "{}", refusal.message);
    };
    std::thread::Builder::new().stack_size(2 << 20).spawn(test).unwrap().join().unwrap();
}
