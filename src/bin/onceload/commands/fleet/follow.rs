//! `onceload fleet follow`.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use onceload::fleet::{Event, Fleet, Follower, Links, PuppetServer};
use signal_hook::consts::TERM_SIGNALS;

use super::args::Follow;
use super::exec::Exec;
use super::gate;
use crate::args::Options;
use crate::{Failure, Outcome, Status, print};

/// How soon a signal to stop is noticed.
const TICK: Duration = Duration::from_millis(100);

pub fn run(fleet: &Fleet, args: Follow, options: &Options) -> Outcome {
    let stop = Arc::new(AtomicBool::new(false));
    for &signal in TERM_SIGNALS {
        // A second signal ends the program at once, which leaves the links as safe as a crash does.
        signal_hook::flag::register_conditional_default(signal, stop.clone())
            .and_then(|_| signal_hook::flag::register(signal, stop.clone()))
            .map_err(|error| Failure::Other(format!("cannot handle signals: {error}")))?;
    }
    // The program's usual pool counts on this thread, which here only sleeps.
    let pool = rayon::ThreadPoolBuilder::new().num_threads(options.threads.map_or(0, usize::from));
    let pool = pool
        .build()
        .map_err(|error| Failure::Other(format!("cannot start the threads: {error}")))?;

    let options = options.clone();
    let mut links = Links::new(&args.environments)
        .check(move |release| Ok(pool.install(|| gate::admit(release, &options, args.check))?));
    if let Some(url) = &args.puppetserver {
        let identity = args.puppetserver_cert.as_deref().zip(args.puppetserver_key.as_deref());
        let server = PuppetServer::new(url, args.puppetserver_cacert.as_deref(), identity)?;
        links = links.puppet_server(server);
    }
    if let Some(environment) = args.protect {
        links = links.protect(environment);
    }
    if let Some(command) = args.exec {
        let exec = Exec::new(command, args.exec_timeout, &args.environments, stop.clone());
        links = links.after_switch(move |switch| Ok(exec.run(switch)?));
    }
    let node = args.node.unwrap_or_else(|| gethostname::gethostname().to_string_lossy().into());
    let follower =
        Follower::builder(fleet, &node, &args.releases).on_event(log).keep_links(links)?;
    print::aside(format_args!("keeping the links in {} as {node}", args.environments.display()));

    // `Relaxed`: the flag publishes nothing.
    while !stop.load(Ordering::Relaxed) {
        thread::sleep(TICK);
    }
    drop(follower);
    Ok(Status::Success)
}

fn log(event: Event) {
    match event {
        Event::Switched { .. } | Event::Recovered { .. } => print::aside(event),
        _ => print::report("warning", event),
    }
}
