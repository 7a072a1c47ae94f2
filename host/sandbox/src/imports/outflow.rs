use super::getters;
use crate::bindings::{outflows, oversight};
use crate::guest::Guest;
use bucle_core::{Outflow, PageRequest, Purpose};
use std::sync::Arc;
use wasmtime::{Result, component::Resource};

impl oversight::Host for Guest {
    async fn origins_read(&mut self) -> Result<Vec<String>> {
        Ok(self.access()?.origins_read())
    }

    async fn instruction(&mut self) -> Result<Option<String>> {
        Ok(self.access()?.instruction())
    }
}

impl outflows::Host for Guest {}

impl outflows::HostOutflow for Guest {
    async fn request(&mut self, outflow: Resource<outflows::Outflow>) -> Result<Option<Resource<outflows::Request>>> {
        let Outflow::Request(request) = self.get::<Outflow>(&outflow)?.clone() else { return Ok(None) };
        self.lend(request).map(Some)
    }

    getters!(outflows::Outflow, Outflow, |outflow| {
        kind -> String = outflow.kind().to_string();
        content -> String = outflow.content().to_owned();
    });
}

impl outflows::HostRequest for Guest {
    async fn header(&mut self, request: Resource<outflows::Request>, name: String) -> Result<Option<String>> {
        Ok(self.get::<Arc<PageRequest>>(&request)?.headers.get(&name.to_ascii_lowercase()).cloned())
    }

    getters!(outflows::Request, Arc<PageRequest>, |request| {
        method -> String = request.method.clone();
        url -> String = request.url.clone();
        resource_type -> String = request.resource_type.clone();
        purpose -> String = match request.purpose() {
            Purpose::Reads => "reads",
            Purpose::Writes(_) => "writes",
            Purpose::Unclear => "unclear",
            Purpose::Converses => "converses",
        }.into();
        write_kind -> Option<String> = if let Purpose::Writes(kind) = request.purpose() { Some(kind) } else { None };
        is_body_whole -> bool = request.is_body_whole;
        follows -> Option<String> = request.follows.clone();
        follows_approval -> bool = request.follows_approval;
    });
}
