//! Parts of the page that are loaded when they are first shown.

use std::{rc::Rc, time::Duration};

use futures::{FutureExt, future::LocalBoxFuture};
use gloo_timers::future::sleep;
use leptos::{prelude::*, task::spawn_local};

const RETRY: Duration = Duration::from_secs(5);

/// `lazy!(lab, (page: LabPage) => view)` is that view, with all the code that only it needs in the file `lab`.
/// It can use no variables but those that are listed. Without the feature `split`, all code is in one file.
macro_rules! lazy {
    ($part:ident, ($($name:ident: $type:ty),*) => $view:expr) => {{
        use $crate::components::lazy::{NotLoaded, Render, when_loaded};

        #[cfg(feature = "split")]
        #[wasm_split_helpers::wasm_split($part, fallible)]
        fn load() -> Result<fn($($type),*) -> AnyView, NotLoaded> {
            Ok(|$($name),*| $view.into_any())
        }
        #[cfg(not(feature = "split"))]
        async fn load() -> Result<fn($($type),*) -> AnyView, NotLoaded> {
            Ok(|$($name),*| $view.into_any())
        }
        when_loaded(Box::new(move || {
            $(let $name = Clone::clone(&$name);)*
            Box::pin(async move {
                let view = load().await?;
                Ok(std::rc::Rc::new(move || view($(Clone::clone(&$name)),*)) as Render)
            })
        }))
    }};
}
pub(crate) use lazy;

pub type Render = Rc<dyn Fn() -> AnyView>;
type Loaded = Result<Render, NotLoaded>;
type Load = Box<dyn Fn() -> LocalBoxFuture<'static, Loaded>>;

/// A part's file did not come.
#[derive(Clone)]
pub struct NotLoaded;

#[cfg(feature = "split")]
impl From<wasm_split_helpers::SplitLoaderError> for NotLoaded {
    fn from(_: wasm_split_helpers::SplitLoaderError) -> Self {
        Self
    }
}

pub fn when_loaded(load: Load) -> AnyView {
    let shown = |loaded: Loaded| loaded.map_or_else(|_| offer_reload(), |render| untrack(&*render));
    let mut loading = load();
    if let Some(loaded) = (&mut loading).now_or_never() {
        return shown(loaded);
    }
    let loaded = RwSignal::new_local(None);
    spawn_local(async move {
        let first = loading.await;
        loaded.try_set(Some(first.clone()));
        if first.is_err() {
            retry(load, loaded).await;
        }
    });
    (move || loaded.get().map(shown)).into_any()
}

/// A bridge that was only restarting has the part again, and a reload would lose what is typed on the page.
async fn retry(load: Load, loaded: RwSignal<Option<Loaded>, LocalStorage>) {
    while !loaded.is_disposed() {
        sleep(RETRY).await;
        if let Ok(render) = load().await {
            loaded.try_set(Some(Ok(render)));
            return;
        }
    }
}

/// A bridge serves only the files of its own build, so that parts of two builds never meet.
fn offer_reload() -> AnyView {
    view! {
        <p class="notice warn" role="alert">
            "A part of kwire could not be loaded. The bridge is down, or has been upgraded since this page was opened. "
            <button class="small" on:click=|_| drop(window().location().reload())>
                "Reload"
            </button>
        </p>
    }
    .into_any()
}
