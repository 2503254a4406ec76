//! The worker's message loop. A message is a task, a question or a job as JSON, and bytes whose buffer goes back with
//! the answer. A job's output goes with them.

#[cfg(not(target_arch = "wasm32"))]
fn main() {}

#[cfg(target_arch = "wasm32")]
fn main() {
    use futures::StreamExt;
    use js_sys::{Array, ArrayBuffer, Uint8Array};
    use kwire_shared::records::work::Answer;
    use wasm_bindgen::{JsCast, closure::Closure};

    /// Not inlined, since a browser is slow to optimise one large function.
    #[inline(never)]
    fn read<T: serde::de::DeserializeOwned>(json: &str) -> serde_json::Result<T> {
        serde_json::from_str(json)
    }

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
        let say = |answer: serde_json::Result<String>, buffer: ArrayBuffer, output: &[u8]| {
            let output = Uint8Array::from(output);
            let message = Array::of3(&answer.unwrap_or_default().into(), &buffer, &output);
            drop(scope.post_message_with_transfer(&message, &Array::of2(&buffer, &output.buffer())));
        };
        let mut engine = kwire_formats::Engine::default();
        say(serde_json::to_string(&Answer::Ready), ArrayBuffer::new(0), &[]);
        while let Some(message) = messages.next().await {
            let parts: Array = message.unchecked_into();
            let bytes: Uint8Array = parts.get(1).unchecked_into();
            let json = parts.get(0).as_string().unwrap_or_default();
            let mut output = Vec::new();
            let answer = if let Ok(task) = read(&json) {
                serde_json::to_string(&engine.answer(task, &bytes.to_vec(), &get).await)
            } else if let Ok(job) = read(&json) {
                let done = engine.work(job, &bytes.to_vec(), &get).await.map(|(done, bytes)| {
                    output = bytes;
                    done
                });
                serde_json::to_string(&done)
            } else {
                match read(&json) {
                    Ok(question) => serde_json::to_string(&engine.reply(question, &get).await),
                    Err(error) => serde_json::to_string(&Answer::Failed(error.to_string())),
                }
            };
            say(answer, bytes.buffer(), &output);
        }
    });
}
