use crate::handler::{Outcome, Reply};
use crate::registry::secret_scan::{Args, Context, FailOn, Header};
use crate::secrets::Severity;

pub fn run(context: Context, args: Args) -> Outcome<Header> {
    let scan = context.read().scan_secrets(&args.path, args.staged, &args.include, &args.exclude)?;
    let threshold = match args.fail_on {
        FailOn::Low => Some(Severity::Low),
        FailOn::Medium => Some(Severity::Medium),
        FailOn::High => Some(Severity::High),
        FailOn::None => None,
    };
    let fails =
        |least| !scan.unread.is_empty() || scan.findings.iter().any(|finding| finding.severity >= least);
    let page =
        context.call().window(args.offset, args.limit).page(scan.findings.iter().map(ToString::to_string));
    let header = Header {
        passed: !threshold.is_some_and(fails),
        findings: scan.findings.len(),
        files_scanned: scan.files,
        unread: crate::page::few(&scan.unread),
        next_offset: page.next_offset,
        has_more: page.next_offset.is_some(),
    };
    Ok(Reply::new(header, page.body))
}
