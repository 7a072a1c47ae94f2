//! Asks a person before what looks like paying. It goes by words, so a page that avoids them gets past it.

use bucle_sdk::prelude::*;
use bucle_sdk::{Field, Purpose};
use bucle_traffic::Sent;

const PURCHASE_PHRASES: &[&str] = &[
    "pay",
    "buy",
    "purchase",
    "checkout",
    "check out",
    "order now",
    "place order",
    "place your order",
    "confirm order",
    "submit order",
    "complete order",
    "confirm payment",
    "make payment",
    "make a payment",
    "submit payment",
    "complete payment",
    "send payment",
    "subscribe",
    "donate",
    "book now",
    "send money",
    "transfer",
    "paypal",
    "comprar",
    "pagar",
    "acheter",
    "payer",
    "kaufen",
    "bezahlen",
    "zahlungspflichtig",
    "acquista",
    "paga",
];
/// In a path, besides the phrases above.
const PURCHASE_PATHS: &[&str] = &[
    "order",
    "orders",
    "payment",
    "payments",
    "purchases",
    "charge",
    "charges",
    "subscriptions",
    "donations",
    "transfers",
];
/// In the names of fields.
const AMOUNT_WORDS: &[&str] = &["amount", "total", "price", "sum", "betrag", "importe", "montant"];
const MEANS_WORDS: &[&str] = &["payment", "pay", "wallet", "billing", "zahlungsart", "pago", "paiement"];
/// In the value of a field such as `method`.
const MEANS: &[&str] = &["card", "paypal", "visa", "mastercard", "amex", "sepa", "klarna", "apple pay", "google pay"];
const CARD_PHRASES: &[&str] = &[
    "card",
    "cardnumber",
    "cardholder",
    "ccnumber",
    "cc",
    "cvc",
    "cvv",
    "csc",
    "security code",
    "expiry",
    "expiration",
    "mm yy",
    "iban",
    "routing number",
    "account number",
    "tarjeta",
    "carte bancaire",
    "kartennummer",
];

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct NoPayments {
    /// More words or phrases that mark a purchase control.
    phrases: Vec<String>,
}

impl Policy for NoPayments {
    type Settings = Self;
    const ACTIONS: &[&str] = &[
        "click",
        "double-click",
        "right-click",
        "hover",
        "drag",
        "type",
        "press",
        "select",
        "upload",
        "scroll",
        "navigate",
        "back",
        "wait",
        "dialog",
        "switch-tab",
        "close-tab",
        "hand-over",
        "skip",
        "done",
        "give-up",
    ];
    const OUTFLOWS: &[&str] = &["request"];

    fn configure(&mut self, settings: Self) -> Result<()> {
        *self = settings;
        Ok(())
    }

    fn check(&self, page: &Page, action: &Action) -> Result<Verdict> {
        let arguments = action.arguments();
        let concern = match (action.kind().as_str(), action.target()) {
            ("click" | "double-click" | "drag", Some(target)) => {
                self.purchase(&target).or_else(|| self.purchase(&action.destination()?))
            }
            ("type" | "select", Some(target)) => card_field(&target).or_else(|| {
                let numbers = bucle_personal::card_numbers(arguments["text"].as_str()?);
                (!numbers.is_empty()).then(|| "the text looks like a card number".into())
            }),
            ("press", Some(target)) => self.key_press(arguments["key"].as_str().unwrap_or_default(), &target),
            ("dialog", _) if arguments["accept"] == true => {
                let question = page.dialog().map(|dialog| dialog.message).filter(|text| self.is_purchase(text));
                question.map(|text| format!("{text:?} looks like a purchase"))
            }
            _ => None,
        };
        memory::write(&Remembered { has_asked_about_action: concern.is_some() })?;
        Ok(concern.map_or_else(Verdict::allow, Verdict::escalate))
    }

    fn check_outflow(&self, outflow: &Outflow) -> Result<Verdict> {
        let sent = Sent::of(outflow)?;
        let Some(concern) = self.concern_about(&sent) else { return Ok(Verdict::allow()) };
        // Who has approved a click on "Pay" is not asked again about the payment.
        let was_asked = memory::read::<Remembered>()?.is_some_and(|last| last.has_asked_about_action);
        Ok(if was_asked && sent.follows_approval { Verdict::allow() } else { Verdict::escalate(concern) })
    }
}

#[derive(Deserialize, Serialize)]
struct Remembered {
    has_asked_about_action: bool,
}

impl NoPayments {
    fn concern_about(&self, sent: &Sent) -> Option<&'static str> {
        let fields = [sent.query_fields(), sent.form_fields()].concat();
        let mut texts = fields.iter().map(|(_, value)| value.as_str()).chain([&sent.body, sent.path()]);
        if texts.any(|text| !bucle_personal::card_numbers(text).is_empty()) {
            return Some("it carries what looks like a card number");
        }
        if has_amount_and_means(&sent.fields) {
            return Some("it carries an amount and a means of payment");
        }
        let path = split_camel_case(sent.path());
        let names_purchase = self.is_purchase(&path) || mentions(&path, PURCHASE_PATHS.iter().copied());
        (names_purchase && sent.purpose != Purpose::Reads).then_some("its path looks like a purchase")
    }

    fn is_purchase(&self, text: &str) -> bool {
        mentions(text, PURCHASE_PHRASES.iter().copied().chain(self.phrases.iter().map(String::as_str)))
    }

    /// A label for screen readers can differ from what the button shows, so both count.
    fn purchase(&self, control: &Element) -> Option<String> {
        let shown = Some(control.text()).filter(|text| text.len() < 200);
        let labels = [Some(control.name()), shown, control.attribute("value").filter(|_| !control.is("editable"))];
        let label = labels.into_iter().flatten().find(|label| self.is_purchase(label))?;
        Some(format!("{label:?} looks like a purchase"))
    }

    fn key_press(&self, key: &str, target: &Element) -> Option<String> {
        if matches!(key, "Tab" | "Shift+Tab" | "Escape") {
            return None;
        }
        let button = target.form_button().filter(|button| key.ends_with("Enter") && self.is_purchase(button));
        let submits = button.map(|button| format!("Enter would press {button:?}, which looks like a purchase"));
        submits.or_else(|| card_field(target)).or_else(|| self.purchase(target))
    }
}

fn has_amount_and_means(fields: &[Field]) -> bool {
    let is_called = |field: &Field, words: &[&str]| mentions(&split_camel_case(&field.name), words.iter().copied());
    let is_amount =
        |field: &Field| is_called(field, AMOUNT_WORDS) && field.value.contains(|digit| ('1'..='9').contains(&digit));
    let is_means = |field: &Field| {
        let is_named = is_called(field, MEANS_WORDS) || is_called(field, CARD_PHRASES);
        let is_word = field.value.len() <= 40 && field.inputs.iter().all(|input| input.kind != "typed");
        is_named && !field.value.is_empty() || is_word && mentions(&field.value, MEANS.iter().copied())
    };
    fields.iter().any(is_amount) && fields.iter().any(|field| is_means(field) && !is_amount(field))
}

fn split_camel_case(text: &str) -> String {
    let mut split = String::new();
    for letter in text.chars() {
        if letter.is_uppercase() && split.ends_with(char::is_lowercase) {
            split.push(' ');
        }
        split.push(letter);
    }
    split
}

fn card_field(field: &Element) -> Option<String> {
    let hints = ["autocomplete", "name", "id", "placeholder"]
        .into_iter()
        .filter_map(|name| field.attribute(name));
    let mut labels = hints.chain([field.name()]).filter(|_| field.value().is_some());
    let is_card = labels.any(|label| mentions(&label, CARD_PHRASES.iter().copied()));
    is_card.then(|| format!("{:?} looks like a field for payment details", field.name()))
}

fn mentions<'a>(text: &str, mut phrases: impl Iterator<Item = &'a str>) -> bool {
    let words = |text: &str| {
        let text = text.to_lowercase();
        let words: Vec<_> = text
            .split(|letter: char| !letter.is_alphabetic())
            .filter(|word| !word.is_empty())
            .collect();
        format!(" {} ", words.join(" "))
    };
    let text = words(text);
    phrases.any(|phrase| text.contains(&words(phrase)))
}

export_policy!(NoPayments);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn goes_by_whole_words() {
        let policy = NoPayments { phrases: vec!["Top up".into()] };
        assert!(
            ["PAY $5", "Buy now!", "Place  order", "top-up"]
                .iter()
                .all(|text| policy.is_purchase(text))
        );
        assert!(!["Payload", "Buyer's guide", "Order history"].iter().any(|text| policy.is_purchase(text)));
    }
}
