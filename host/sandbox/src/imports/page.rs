use super::{PageHandle, finite, getters};
use crate::bindings::browser;
use crate::guest::Guest;
use bucle_core::{Alert, AlertTiming, Answer, Dialog, Element, Limits, Overview, Question, TabInfo};
use std::sync::Arc;
use wasmtime::{Result, component::Resource};

type Page = Resource<browser::Page>;
type Handle = Resource<browser::Element>;

impl Guest {
    pub(super) async fn overview_of(&mut self, page: &Page) -> Result<Arc<Overview>> {
        self.get::<PageHandle>(page)?;
        self.overview().await
    }

    async fn elements(&mut self, page: &Page, question: Question) -> Result<Vec<Handle>> {
        self.get::<PageHandle>(page)?;
        let answer = self.ask_page(question).await?;
        self.lend_all(answer.into_elements())
    }

    async fn text_about(&mut self, page: &Page, question: Question) -> Result<String> {
        self.get::<PageHandle>(page)?;
        let is_plain_text = question == Question::Text;
        let Answer::Text(text) = self.ask_page(question).await? else { return Ok(String::new()) };
        Ok(if is_plain_text { self.passable(&text).into() } else { self.passable_and_told(&text) })
    }

    /// A huge page is not the plugin's fault, so it is cut where a huge result would be refused.
    /// A lowered limit does not count, or a tenant could hide the page from the operator's policies.
    fn passable<'a>(&self, text: &'a str) -> &'a str {
        let most = self.limits.max_call_size.0.max(Limits::default().max_call_size.0);
        &text[..text.floor_char_boundary(most as usize)]
    }

    pub(super) fn passable_and_told(&self, text: &str) -> String {
        match self.passable(text) {
            head if head.len() < text.len() => format!("{head}\n(cut to fit the budget: the rest)\n"),
            whole => whole.into(),
        }
    }

    async fn matching(&mut self, css: String, within: Option<u64>) -> Result<Result<Vec<Handle>, String>> {
        match self.ask_page(Question::Query { css, within }).await? {
            Answer::Refused(why) => Ok(Err(why)),
            answer => self.lend_all(answer.into_elements()).map(Ok),
        }
    }
}

impl browser::Host for Guest {}

impl browser::HostPage for Guest {
    async fn url(&mut self, page: Page) -> Result<String> {
        Ok(self.overview_of(&page).await?.url.clone())
    }

    async fn title(&mut self, page: Page) -> Result<String> {
        Ok(self.overview_of(&page).await?.title.clone())
    }

    async fn text(&mut self, page: Page) -> Result<String> {
        self.text_about(&page, Question::Text).await
    }

    async fn outline(&mut self, page: Page, budget: u32) -> Result<String> {
        self.text_about(&page, Question::Outline { budget: Some(budget) }).await
    }

    async fn whole_outline(&mut self, page: Page) -> Result<String> {
        self.text_about(&page, Question::Outline { budget: None }).await
    }

    async fn search(&mut self, page: Page, words: String, budget: u32) -> Result<String> {
        self.text_about(&page, Question::Search { words, budget }).await
    }

    async fn alerts(&mut self, page: Page) -> Result<Vec<String>> {
        self.get::<PageHandle>(&page)?;
        Ok(self.ask_page(Question::Alerts).await?.into_lines())
    }

    async fn alert_details(&mut self, page: Page) -> Result<Vec<browser::Alert>> {
        self.get::<PageHandle>(&page)?;
        let typed = |Alert { text, timing }| browser::Alert {
            text,
            is_gone: timing != AlertTiming::Shown,
            is_old: timing == AlertTiming::Earlier,
        };
        Ok(self
            .ask_page(Question::AlertDetails)
            .await?
            .into_alerts()
            .into_iter()
            .map(typed)
            .collect())
    }

    async fn status(&mut self, page: Page) -> Result<Option<u16>> {
        Ok(self.overview_of(&page).await?.loading.status)
    }

    async fn load_state(&mut self, page: Page) -> Result<String> {
        Ok(self.overview_of(&page).await?.loading.state.to_string())
    }

    async fn failed_request(&mut self, page: Page) -> Result<Option<u16>> {
        Ok(self.overview_of(&page).await?.loading.failed_request)
    }

    async fn retry_after(&mut self, page: Page) -> Result<Option<f64>> {
        Ok(self.overview_of(&page).await?.loading.retry_after)
    }

    async fn controls(&mut self, page: Page) -> Result<Vec<Handle>> {
        self.elements(&page, Question::Controls).await
    }

    async fn find(&mut self, page: Page, name: String, kind: String) -> Result<Vec<Handle>> {
        self.elements(&page, Question::Find { name, kind }).await
    }

    async fn query(&mut self, page: Page, css: String) -> Result<Result<Vec<Handle>, String>> {
        self.get::<PageHandle>(&page)?;
        self.matching(css, None).await
    }

    async fn at(&mut self, page: Page, x: f64, y: f64) -> Result<Option<Handle>> {
        Ok(self.elements(&page, Question::At { x: finite(x), y: finite(y) }).await?.pop())
    }

    async fn by_id(&mut self, page: Page, id: u64) -> Result<Option<Handle>> {
        Ok(self.elements(&page, Question::ById { id }).await?.pop())
    }

    async fn focused(&mut self, page: Page) -> Result<Option<Handle>> {
        Ok(self.elements(&page, Question::Focused).await?.pop())
    }

    async fn shown(&mut self, page: Page) -> Result<Option<Resource<browser::Action>>> {
        self.get::<PageHandle>(&page)?;
        let Answer::Shown(Some(action)) = self.ask_page(Question::Shown).await? else { return Ok(None) };
        self.hold(serde_json::to_string(&action.verb)?.len())?;
        self.lend(*action).map(Some)
    }

    async fn viewport(&mut self, page: Page) -> Result<browser::Rect> {
        Ok(super::rect_of(self.overview_of(&page).await?.viewport))
    }

    async fn extent(&mut self, page: Page) -> Result<browser::Rect> {
        Ok(super::rect_of(self.overview_of(&page).await?.extent))
    }

    async fn dialog(&mut self, page: Page) -> Result<Option<Resource<browser::Dialog>>> {
        let dialog = self.overview_of(&page).await?.dialog.clone();
        self.hold(dialog.as_ref().map_or(0, |dialog| dialog.message.len()))?;
        Ok(self.lend_all(dialog)?.pop())
    }

    async fn tabs(&mut self, page: Page) -> Result<Vec<Resource<browser::Tab>>> {
        let tabs = self.overview_of(&page).await?.tabs.clone();
        self.hold(tabs.iter().map(|tab| tab.url.len()).sum())?;
        self.lend_all(tabs)
    }

    async fn drop(&mut self, page: Page) -> Result<()> {
        self.release(page)
    }
}

impl browser::HostDialog for Guest {
    getters!(browser::Dialog, Dialog, |dialog| {
        kind -> String = dialog.kind.clone();
        message -> String = dialog.message.clone();
    });
}

impl browser::HostTab for Guest {
    getters!(browser::Tab, TabInfo, |tab| {
        id -> u32 = tab.id;
        url -> String = tab.url.clone();
        is_current -> bool = tab.current;
    });
}

impl browser::HostElement for Guest {
    getters!(browser::Element, Arc<Element>, |element| {
        id -> u64 = element.id;
        mark -> Option<u32> = element.mark;
        role -> String = element.role.clone();
        tag -> String = element.tag.clone();
        name -> String = element.name.clone();
        text -> String = element.text.clone();
        context -> String = element.context.clone();
        value -> Option<String> = element.value.clone();
        options -> Vec<String> = element.options.clone();
        states -> Vec<String> = element.states.clone();
        link -> Option<String> = element.link.clone();
        form_button -> Option<String> = element.form_button.clone();
        bounds -> browser::Rect = super::rect_of(element.bounds);
        origin -> String = element.origin.clone();
    });

    async fn attribute(&mut self, element: Handle, name: String) -> Result<Option<String>> {
        Ok(self.get::<Arc<Element>>(&element)?.attributes.get(&name.to_lowercase()).cloned())
    }

    async fn parent(&mut self, element: Handle) -> Result<Option<Handle>> {
        let id = self.get::<Arc<Element>>(&element)?.id;
        let parent = self.ask_page(Question::Parent { id }).await?.into_elements();
        Ok(self.lend_all(parent)?.pop())
    }

    async fn query(&mut self, element: Handle, css: String) -> Result<Result<Vec<Handle>, String>> {
        let within = self.get::<Arc<Element>>(&element)?.id;
        self.matching(css, Some(within)).await
    }
}
