//! Any text is a quantity or not, arithmetic never overflows, and printing is stable.
#![no_main]

use kadmit_api::Quantity;

libfuzzer_sys::fuzz_target!(|input: &str| {
    let mut quantities: Vec<Quantity> = Vec::new();
    for text in input.split(',') {
        if Quantity::reprint(text).is_ok()
            && let Ok(quantity) = text.parse()
        {
            quantities.push(quantity);
        }
    }
    let total: Quantity = quantities.iter().copied().sum();
    for quantity in quantities {
        check(quantity);
        check(total - quantity);
        check(quantity.rounded_to_millis());
    }
});

fn check(quantity: Quantity) {
    let again: Quantity = quantity.to_string().parse().unwrap();
    assert_eq!(again.to_string().parse(), Ok(again), "{quantity}");
    assert_eq!(quantity.millis().signum(), quantity.value().signum());
}
