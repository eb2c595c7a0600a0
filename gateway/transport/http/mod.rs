//! The HTTP listener.

mod guard;
mod mcp;
mod routes;

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use tokio::io::AsyncWriteExt;
use tokio::net::TcpListener;
use tokio::sync::Semaphore;

pub use routes::Site;

use super::SHUTDOWN_TIME;

/// Also ends idle connections. Clients close theirs sooner, and so never write to a closing one.
const HEADER_TIME: Duration = Duration::from_secs(120);
const LINGER_TIME: Duration = Duration::from_millis(500);

/// Serves until `stop` completes.
pub async fn serve(listener: TcpListener, site: Arc<Site>, stop: impl Future<Output = ()>) {
    let connections = GracefulShutdown::new();
    let room = Arc::new(Semaphore::new(site.server.gateway.catalog().settings.flow.limits.connections));
    let accept = async {
        loop {
            let Ok((stream, _)) = listener.accept().await else {
                // Most likely out of descriptors, which only time cures.
                tokio::time::sleep(Duration::from_millis(50)).await;
                continue;
            };
            let Ok(permit) = room.clone().try_acquire_owned() else {
                tokio::spawn(turn_away(stream));
                continue;
            };
            let _ = stream.set_nodelay(true);
            let site = site.clone();
            let service = service_fn(move |request| {
                let site = site.clone();
                async move { Ok::<_, Infallible>(site.route(request).await) }
            });
            let mut http = http1::Builder::new();
            http.timer(TokioTimer::new()).header_read_timeout(HEADER_TIME).max_buf_size(1 << 17);
            let connection = connections.watch(http.serve_connection(TokioIo::new(stream), service));
            tokio::spawn(async move {
                let _permit = permit;
                let _ = connection.await;
            });
        }
    };
    tokio::select! {
        () = accept => {}
        () = stop => {}
    }
    drop(listener);
    site.server.close().await;
    let _ = tokio::time::timeout(SHUTDOWN_TIME, connections.shutdown()).await;
}

async fn turn_away(mut stream: tokio::net::TcpStream) {
    const REFUSAL: &[u8] = b"HTTP/1.1 503 Service Unavailable\r\nretry-after: 1\r\nconnection: close\r\n\r\n\
        The gateway has too many connections (`limits.connections`).\n";
    let _ = stream.write_all(REFUSAL).await;
    let _ = stream.shutdown().await;
    // Closing with the request unread would reset the connection before the client has read this.
    let _ = tokio::time::timeout(LINGER_TIME, tokio::io::copy(&mut stream, &mut tokio::io::sink())).await;
}
