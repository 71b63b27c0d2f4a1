//! Rust to find names for. It is never run.
mod shop {
    pub struct Basket(pub Vec<usize>);

    impl Basket {
        #[inline(never)]
        pub fn total(&self) -> usize {
            self.0.iter().map(|price| price * 3 / self.0.len()).sum()
        }
    }
}

fn main() {
    let basket = shop::Basket(std::env::args().map(|word| word.len()).collect());
    println!("{}", basket.total());
}
