//! Any text is a quantity or not, arithmetic never overflows, and printing is stable.
#![no_main]

use kadmit_api::Quantity;

libfuzzer_sys::fuzz_target!(|input: &str| {
    let quantities = input.split(',').filter_map(|text| Quantity::reprint(text).ok().and(text.parse().ok()));
    let quantities: Vec<Quantity> = quantities.collect();
    let total: Quantity = quantities.iter().copied().sum();
    for quantity in quantities.iter().flat_map(|it| [*it, total - *it, it.rounded_to_millis()]) {
        let again: Quantity = quantity.to_string().parse().unwrap();
        assert_eq!(again.to_string().parse(), Ok(again), "{quantity}");
        assert_eq!(quantity.millis().signum(), quantity.value().signum());
    }
});
