//! Every group's members and lag through `kwire_shared::admin`, over TCP. It prints what `tools/Lag.java` prints.

use std::error::Error;

use kwire::config::{Address, ClusterConfig};
use kwire_shared::admin::{groups, lag};

fn main() -> Result<(), Box<dyn Error>> {
    let bootstrap = Address::list(&std::env::args().nth(1).ok_or("give HOST:PORT")?)?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    tokio::task::LocalSet::new().block_on(&runtime, async {
        let cluster = kwire::native::client(ClusterConfig { bootstrap, ..ClusterConfig::default() });
        for round in 0..15 {
            let (client, started) = (cluster.begin("Lag"), cluster.now());
            let listing = groups::list(&client).await?;
            let lags = lag::totals_listed(&client, &listing);
            let (_, (totals, _)) = futures::join!(groups::describe_listed(&client, &listing), lags);
            match round {
                0 => println!("{}", totals.values().filter_map(|total| total.sum).sum::<i64>()),
                10.. => println!("{}", (client.now() - started).as_secs_f64() * 1000.0),
                _ => {}
            }
        }
        Ok(())
    })
}
