//! Asks a person before what looks like paying. It goes by words, so a page that avoids them gets past it.

use bucle_sdk::prelude::*;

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
        "skip",
        "done",
        "give-up",
    ];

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
                is_card_number(arguments["text"].as_str()?).then(|| "the text looks like a card number".into())
            }),
            ("press", Some(target)) => self.key_press(arguments["key"].as_str().unwrap_or_default(), &target),
            ("dialog", _) if arguments["accept"] == true => {
                let question = page.dialog().map(|dialog| dialog.message).filter(|text| self.is_purchase(text));
                question.map(|text| format!("{text:?} looks like a purchase"))
            }
            _ => None,
        };
        Ok(concern.map_or_else(Verdict::allow, Verdict::escalate))
    }
}

impl NoPayments {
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

/// Whether the text is 13 to 19 digits that pass the Luhn check.
fn is_card_number(text: &str) -> bool {
    let digits: Option<Vec<_>> = text.chars().filter(|c| !" -".contains(*c)).map(|c| c.to_digit(10)).rev().collect();
    let weigh = |(place, digit): (usize, &u32)| if place % 2 == 1 { digit * 2 / 10 + digit * 2 % 10 } else { *digit };
    digits.is_some_and(|all| (13..=19).contains(&all.len()) && all.iter().enumerate().map(weigh).sum::<u32>() % 10 == 0)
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

    #[test]
    fn knows_a_card_number() {
        assert!(is_card_number("4242 4242 4242 4242"));
        assert!(!is_card_number("4242 4242 4242 4241"));
    }
}
