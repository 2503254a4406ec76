//! The worker's message loop. A message is a task or a question as JSON, and bytes whose buffer goes back with the answer.

#[cfg(not(target_arch = "wasm32"))]
fn main() {}

#[cfg(target_arch = "wasm32")]
fn main() {
    use futures::StreamExt;
    use js_sys::{Array, ArrayBuffer, Uint8Array};
    use kwire_shared::records::work::Answer;
    use wasm_bindgen::{JsCast, closure::Closure};

    console_error_panic_hook::set_once();
    let scope: web_sys::DedicatedWorkerGlobalScope = js_sys::global().unchecked_into();
    let (sender, mut messages) = futures::channel::mpsc::unbounded();
    let listener =
        Closure::<dyn Fn(_)>::new(move |event: web_sys::MessageEvent| drop(sender.unbounded_send(event.data())));
    scope.set_onmessage(Some(listener.into_js_value().unchecked_ref()));
    let get = async |url: String| {
        let response = gloo_net::http::Request::get(&url).send().await.map_err(|_| "the bridge cannot be reached")?;
        let text = response.text().await.map_err(|error| error.to_string())?;
        if response.ok() { Ok(text) } else { Err(text.trim().to_owned()) }
    };
    wasm_bindgen_futures::spawn_local(async move {
        let say = |answer: serde_json::Result<String>, buffer: ArrayBuffer| {
            let message = Array::of2(&answer.unwrap_or_default().into(), &buffer);
            drop(scope.post_message_with_transfer(&message, &Array::of1(&buffer)));
        };
        let mut engine = kwire_formats::Engine::default();
        say(serde_json::to_string(&Answer::Ready), ArrayBuffer::new(0));
        while let Some(message) = messages.next().await {
            let parts: Array = message.unchecked_into();
            let bytes: Uint8Array = parts.get(1).unchecked_into();
            let json = parts.get(0).as_string().unwrap_or_default();
            let answer = match serde_json::from_str(&json) {
                Ok(task) => serde_json::to_string(&engine.answer(task, &bytes.to_vec(), &get).await),
                Err(error) => match serde_json::from_str(&json) {
                    Ok(question) => serde_json::to_string(&engine.reply(question, &get).await),
                    Err(_) => serde_json::to_string(&Answer::Failed(error.to_string())),
                },
            };
            say(answer, bytes.buffer());
        }
    });
}
