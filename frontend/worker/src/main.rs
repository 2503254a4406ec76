//! The worker's message loop. A message is a task, a question or a job as JSON, and bytes whose buffer goes back with
//! the answer. A job's output is put in that buffer, since new ones would pile up until they are collected.

#[cfg(not(target_arch = "wasm32"))]
fn main() {}

#[cfg(target_arch = "wasm32")]
fn main() {
    use futures::StreamExt;
    use js_sys::{Array, ArrayBuffer, Uint8Array};
    use kwire_shared::records::work::Answer;
    use wasm_bindgen::{JsCast, closure::Closure};

    // These two are not inlined, since a browser is slow to optimise one large function.
    #[inline(never)]
    fn read<T: serde::de::DeserializeOwned>(json: &str) -> serde_json::Result<T> {
        serde_json::from_str(json)
    }

    #[inline(never)]
    fn write(answer: &impl serde::Serialize) -> String {
        serde_json::to_string(answer).unwrap_or_default()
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
        let say = |answer: String, buffer: ArrayBuffer, output: &[u8]| {
            let length = output.len() as u32;
            let buffer =
                if buffer.byte_length() < length { ArrayBuffer::new(length.next_power_of_two()) } else { buffer };
            let written = Uint8Array::new_with_byte_offset_and_length(&buffer, 0, length);
            written.copy_from(output);
            let message = Array::of3(&answer.into(), &buffer, &written);
            drop(scope.post_message_with_transfer(&message, &Array::of1(&buffer)));
        };
        let mut engine = kwire_formats::Engine::default();
        say(write(&Answer::Ready), ArrayBuffer::new(0), &[]);
        while let Some(message) = messages.next().await {
            let parts: Array = message.unchecked_into();
            let bytes: Uint8Array = parts.get(1).unchecked_into();
            let json = parts.get(0).as_string().unwrap_or_default();
            let mut output = Vec::new();
            let answer = if let Ok(task) = read(&json) {
                write(&engine.answer(task, &bytes.to_vec(), &get).await)
            } else if let Ok(job) = read(&json) {
                let done = engine.work(job, &bytes.to_vec(), &get).await.map(|(done, bytes)| {
                    output = bytes;
                    done
                });
                write(&done)
            } else {
                match read(&json) {
                    Ok(question) => write(&engine.reply(question, &get).await),
                    Err(error) => write(&Answer::Failed(error.to_string())),
                }
            };
            say(answer, bytes.buffer(), &output);
        }
    });
}
