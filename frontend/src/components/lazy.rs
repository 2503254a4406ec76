//! Parts of the page that are loaded when they are first shown.

use std::rc::Rc;

use futures::{FutureExt, future::LocalBoxFuture};
use leptos::{prelude::*, task::spawn_local};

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
        when_loaded(Box::pin(async move {
            let view = load().await?;
            Ok(std::rc::Rc::new(move || view($(Clone::clone(&$name)),*)) as Render)
        }))
    }};
}
pub(crate) use lazy;

pub type Render = Rc<dyn Fn() -> AnyView>;

/// A part's file did not come.
#[derive(Clone)]
pub struct NotLoaded;

#[cfg(feature = "split")]
impl From<wasm_split_helpers::SplitLoaderError> for NotLoaded {
    fn from(_: wasm_split_helpers::SplitLoaderError) -> Self {
        Self
    }
}

pub fn when_loaded(mut loading: LocalBoxFuture<'static, Result<Render, NotLoaded>>) -> AnyView {
    let shown = |loaded: Result<Render, NotLoaded>| loaded.map_or_else(|_| offer_reload(), |render| untrack(&*render));
    if let Some(loaded) = (&mut loading).now_or_never() {
        return shown(loaded);
    }
    let loaded = RwSignal::new_local(None);
    spawn_local(async move { drop(loaded.try_set(Some(loading.await))) });
    (move || loaded.get().map(shown)).into_any()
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
