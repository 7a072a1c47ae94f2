use super::getters;
use crate::bindings::{outflows, oversight, run};
use crate::guest::Guest;
use bucle_core::{Fate, Input, Outflow, PageRequest, Purpose, RequestField};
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
        (!request.is_download()).then(|| self.lend(request)).transpose()
    }

    getters!(outflows::Outflow, Outflow, |outflow| {
        kind -> String = outflow.kind().to_string();
        content -> String = outflow.content().to_owned();
    });
}

impl outflows::HostFate for Guest {
    async fn receipt(&mut self, fate: Resource<outflows::Fate>) -> Result<Option<Resource<run::Write>>> {
        let Fate::Ended(write) = self.get::<Fate>(&fate)?.clone() else { return Ok(None) };
        self.lend(*write).map(Some)
    }

    getters!(outflows::Fate, Fate, |fate| {
        kind -> String = match fate {
            Fate::Sent => "sent",
            Fate::Approved => "approved",
            Fate::Refused => "refused",
            Fate::Ended(_) => "ended",
        }.into();
    });
}

fn input_of(Input { kind, text, parameters }: &Input) -> outflows::Input {
    outflows::Input { kind: kind.to_string(), text: text.clone(), parameters: parameters.clone() }
}

fn field_of(field: &RequestField) -> outflows::Field {
    let RequestField { name, value, is_own, parameters, .. } = field.clone();
    outflows::Field { name, value, inputs: field.inputs.iter().map(input_of).collect(), is_own, parameters }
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
        role -> Option<String> = request.details.as_ref().map(|details| details.role.to_string());
        write_number -> Option<u32> = request.write_number();
        is_redirected -> bool = request.details.as_ref().is_some_and(|details| details.is_redirected);
        operation -> String = request.details.as_ref().map(|details| details.operation.clone()).unwrap_or_default();
        fields -> Option<Vec<outflows::Field>> =
            request.details.as_ref().and_then(|details| Some(details.fields.as_ref()?.iter().map(field_of).collect()));
        unseen_inputs -> Vec<outflows::Input> =
            request.details.iter().flat_map(|details| &details.unseen_inputs).map(input_of).collect();
        is_body_whole -> bool = request.is_body_whole;
        follows -> Option<String> = request.follows.clone();
        follows_approval -> bool = request.follows_approval;
    });
}
