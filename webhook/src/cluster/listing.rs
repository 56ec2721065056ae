//! Lists objects one at a time. A page that is decoded whole can take hundreds of megabytes.

use std::fmt;
use std::io::{self, BufReader, Read};

use anyhow::{Context, Result};
use futures_util::{AsyncRead, AsyncReadExt};
use kube::api::ListParams;
use kube::core::{ListMeta, Request};
use kube::{Api, Resource};
use serde::Deserializer;
use serde::de::{self, DeserializeOwned, DeserializeSeed, IgnoredAny, Visitor};
use tokio::runtime::Handle;
use tokio::sync::mpsc;

use super::ask;
use super::requests::REQUEST_TIMEOUT;

/// The field selector for the pods that may yet pull an image.
pub(crate) const UNFINISHED_PODS: &str = "status.phase!=Succeeded,status.phase!=Failed";

/// For the API server's sake, which does hold a page in memory.
const PAGE_SIZE: u32 = 250;

/// Passes on each object that the field selector matches, and returns the list's resourceVersion.
pub(crate) async fn list<K: Resource + Clone, T: DeserializeOwned + Send + 'static>(
    api: &Api<K>,
    fields: Option<&str>,
    mut each: impl FnMut(T),
) -> Result<String> {
    let (client, collection) = (api.clone().into_client(), Request::new(api.resource_url()));
    let mut params = ListParams::default().limit(PAGE_SIZE);
    params.field_selector = fields.map(String::from);
    loop {
        let request = if K::metadata_api() { Request::list_metadata } else { Request::list };
        let body = Box::pin(ask(client.request_stream(request(&collection, &params)?)).await?);
        let (sender, mut objects) = mpsc::channel(1);
        let body = BufReader::with_capacity(64 << 10, Blocking(body, Handle::current()));
        // serde cannot wait for input, so it gets a thread.
        let page = tokio::task::spawn_blocking(move || {
            serde_json::Deserializer::from_reader(body).deserialize_map(Page(&sender))
        });
        while let Some(object) = objects.recv().await {
            each(object);
        }
        let page = page.await?.context("cannot read the list")?;
        params.continue_token = page.continue_.filter(|token| !token.is_empty());
        if params.continue_token.is_none() {
            return page.resource_version.context("the list has no resourceVersion");
        }
    }
}

struct Blocking<R>(R, Handle);

impl<R: AsyncRead + Unpin> Read for Blocking<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.1.block_on(async { tokio::time::timeout(REQUEST_TIMEOUT, self.0.read(buffer)).await? })
    }
}

/// Decodes a list to its metadata, and sends its items away.
struct Page<'a, T>(&'a mpsc::Sender<T>);

impl<'de, T: DeserializeOwned> Visitor<'de> for Page<'_, T> {
    type Value = ListMeta;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list of objects")
    }

    fn visit_map<A: de::MapAccess<'de>>(self, mut map: A) -> Result<ListMeta, A::Error> {
        let mut metadata = ListMeta::default();
        while let Some(key) = map.next_key::<String>()? {
            match key.as_str() {
                "metadata" => metadata = map.next_value()?,
                "items" => map.next_value_seed(Items(self.0))?,
                _ => drop(map.next_value::<IgnoredAny>()?),
            }
        }
        Ok(metadata)
    }
}

struct Items<'a, T>(&'a mpsc::Sender<T>);

impl<'de, T: DeserializeOwned> DeserializeSeed<'de> for Items<'_, T> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de, T: DeserializeOwned> Visitor<'de> for Items<'_, T> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("items")
    }

    /// An empty list of metadata has null for its items.
    fn visit_unit<E>(self) -> Result<(), E> {
        Ok(())
    }

    fn visit_seq<A: de::SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        while let Some(item) = items.next_element()? {
            self.0.blocking_send(item).map_err(de::Error::custom)?;
        }
        Ok(())
    }
}
