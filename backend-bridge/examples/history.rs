//! Fills a store with 30 made-up days, for `scripts/bench history`: `history FOLDER TOPICS GROUPS`.

use std::error::Error;

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let [folder, topics, groups] = &Vec::from_iter(std::env::args().skip(1))[..] else {
        return Err("give a folder, a number of topics and a number of groups".into());
    };
    kwire::simulate_history(folder.into(), topics.parse()?, groups.parse()?, 30).await
}
