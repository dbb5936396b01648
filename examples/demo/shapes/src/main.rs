//! The program of the PGO guide. Only a profile shows that nearly all of its shapes are squares.

trait Shape {
    fn area(&self) -> u64;
}

struct Square(u64);
struct Circle(u64);

impl Shape for Square {
    fn area(&self) -> u64 {
        self.0 * self.0
    }
}

impl Shape for Circle {
    fn area(&self) -> u64 {
        self.0 * self.0 * 355 / 113
    }
}

fn main() {
    let rounds = std::env::args().nth(1).map_or(1, |word| word.parse().unwrap());
    let shapes: Vec<Box<dyn Shape>> = (0..1000)
        .map(|i| if i % 100 == 0 { Box::new(Circle(i)) as Box<dyn Shape> } else { Box::new(Square(i)) })
        .collect();
    let total: u64 = (0..rounds).map(|_| shapes.iter().map(|shape| shape.area()).sum::<u64>()).sum();
    println!("The total area is {total}.");
}
