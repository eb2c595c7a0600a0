//! The platform's account of changes. Linux queues an event before the call that caused it returns,
//! so whoever empties the queue knows of every completed change.

use std::collections::{HashMap, HashSet};
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use bstr::ByteSlice;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
use rustix::io::Errno;
use rustix::process::geteuid;

use super::News;
use crate::workspace::walk::{Key, path_of};

/// ext4, XFS, Btrfs, tmpfs, F2FS, ZFS, overlayfs, bcachefs: every write to these passes this kernel.
const LOCAL_FILE_SYSTEMS: [u32; 8] =
    [0xef53, 0x5846_5342, 0x9123_683e, 0x0102_1994, 0xf2f5_2010, 0x2fc1_2fc1, 0x794c_7630, 0xca45_1a4e];
const RECOUNT_INTERVAL: Duration = Duration::from_secs(5);

struct Queue {
    inotify: Arc<OwnedFd>,
    events: WatchFlags,
    folders: HashMap<i32, Key>,
    watches: HashMap<Key, i32>,
}

pub(super) struct Watcher {
    root: PathBuf,
    changes: Queue,
    /// Writes through a memory map cause no event, so open files are followed too. They have a queue of
    /// their own, since any reader can flood it.
    openings: Queue,
    open: HashMap<Key, usize>,
    /// Whether files may have been opened unseen.
    needs_census: bool,
    /// With the files that need no other: those that a writer holds, or that are another user's.
    last_recount: (Instant, HashSet<Key>),
    mounts: std::fs::File,
}

/// Waits for events without holding the watcher.
pub(super) struct Bell([Arc<OwnedFd>; 2]);

impl Bell {
    pub fn wait(&self, time: Duration) {
        let mut queues = self.0.each_ref().map(|queue| PollFd::new(queue, PollFlags::IN));
        let _ = poll(&mut queues, Timespec::try_from(time).ok().as_ref());
    }
}

impl Watcher {
    /// An error says why the project cannot be watched.
    pub fn new(root: &Path) -> Result<Self, String> {
        use WatchFlags as On;
        let changes = On::MODIFY | On::ATTRIB | On::CLOSE_WRITE | On::CREATE | On::DELETE | On::MOVE;
        Ok(Self {
            root: root.to_owned(),
            changes: Queue::new(changes)?,
            openings: Queue::new(On::OPEN | On::CLOSE)?,
            open: HashMap::new(),
            needs_census: false,
            last_recount: (Instant::now(), HashSet::new()),
            mounts: std::fs::File::open("/proc/self/mountinfo")
                .map_err(|error| format!("/proc cannot be read: {error}"))?,
        })
    }

    pub fn bell(&self) -> Bell {
        Bell([self.changes.inotify.clone(), self.openings.inotify.clone()])
    }

    pub fn watch(&mut self, folder: &[u8]) -> Result<(), String> {
        let path = self.root.join(path_of(folder));
        if rustix::fs::statfs(&path).is_ok_and(|system| !LOCAL_FILE_SYSTEMS.contains(&(system.f_type as u32)))
        {
            return Err(format!("{} is on a file system that may not report every change", path.display()));
        }
        self.needs_census = true;
        self.changes.watch(&path, folder)?;
        self.openings.watch(&path, folder)
    }

    pub fn unwatch(&mut self, folder: &[u8]) {
        self.changes.unwatch(folder);
        self.openings.unwatch(folder);
    }

    pub fn news(&mut self) -> News {
        let mut news = News::default();
        let (open, held) = (&mut self.open, &mut self.last_recount.1);
        let is_whole = self.openings.drain(|folder, name, event| {
            if event.contains(ReadFlags::ISDIR) {
                return;
            }
            let key: Key = [folder, name].concat().into();
            if event.contains(ReadFlags::OPEN) {
                return *open.entry(key).or_default() += 1;
            }
            match open.get_mut(&key) {
                Some(count @ 2..) => *count -= 1,
                _ => drop(open.remove(&key)),
            }
            if event.contains(ReadFlags::CLOSE_WRITE) {
                held.remove(&key);
                news.touched.entry(key).or_default();
            }
        });
        let mut has_lost_track = !is_whole;
        news.is_incomplete = !self.changes.drain(|folder, name, event| {
            let key: Key = [folder, name].concat().into();
            let was_replaced = event.intersects(
                ReadFlags::CREATE | ReadFlags::DELETE | ReadFlags::MOVED_FROM | ReadFlags::MOVED_TO,
            );
            has_lost_track |= event.contains(ReadFlags::MOVED_FROM) && open.contains_key(&key);
            if event.contains(ReadFlags::DELETE) {
                open.remove(&key);
            }
            *news.touched.entry(key).or_default() |= was_replaced;
        });
        if has_lost_track {
            self.open.drain().for_each(|(key, _)| _ = news.touched.entry(key).or_default());
            self.needs_census = true;
            self.take_census();
        }
        let mut mounts = [PollFd::new(&self.mounts, PollFlags::PRI)];
        news.is_incomplete |= poll(&mut mounts, Some(&Timespec::default())) == Ok(1);
        news
    }

    /// The files that some process may have open for writing.
    pub fn open_files(&self) -> impl Iterator<Item = &Key> {
        self.open.keys()
    }

    /// Counts the openings from before a folder was watched. A reader's too, or its closing would pass for a writer's.
    pub fn take_census(&mut self) {
        if std::mem::take(&mut self.needs_census) {
            for (key, Use { openings, .. }) in open_below(&self.root) {
                let count = self.open.entry(key).or_default();
                *count = openings.max(*count);
            }
        }
    }

    /// The kernel reports two closings in a row as one, which would leave the file counted as open, and so
    /// read by every search, for good.
    pub fn recount(&mut self) {
        let (time, held) = &mut self.last_recount;
        if time.elapsed() < RECOUNT_INTERVAL || self.open.keys().all(|key| held.contains(key)) {
            return;
        }
        let in_use = open_below(&self.root);
        // Another user's file may be open in a process that `/proc` does not show.
        let is_foreign = |key: &Key| {
            self.root.join(path_of(key)).metadata().is_ok_and(|file| file.uid() != geteuid().as_raw())
        };
        self.open.retain(|key, _| in_use.contains_key(key) || is_foreign(key));
        // A reader is mostly gone by the next time, so its files are looked for again.
        let is_lasting = |key: &&Key| in_use.get(*key).is_none_or(|used| used.is_for_writing);
        (*time, *held) = (Instant::now(), self.open.keys().filter(is_lasting).cloned().collect());
    }
}

#[derive(Default)]
struct Use {
    /// At least as many as the kernel will report closings.
    openings: usize,
    is_for_writing: bool,
}

/// The files that `/proc` shows to be open or mapped.
fn open_below(root: &Path) -> HashMap<Key, Use> {
    let list = |folder: &Path| folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let (root, mut files) = (root.join(""), HashMap::<Key, Use>::new());
    let mut note = |path: &[u8], is_writable: bool| {
        if let Some(key) = path.strip_prefix(root.as_os_str().as_bytes()) {
            let used = files.entry(key.into()).or_default();
            used.openings += 1;
            used.is_for_writing |= is_writable;
        }
    };
    for process in list("/proc".as_ref())
        .filter(|path| path.as_os_str().as_bytes().last().is_some_and(u8::is_ascii_digit))
    {
        for link in list(&process.join("fd")) {
            if let Some(target) = link.read_link().ok().filter(|target| target.starts_with(&root)) {
                note(
                    target.as_os_str().as_bytes(),
                    link.symlink_metadata().is_ok_and(|link| link.mode() & 0o200 != 0),
                );
            }
        }
        for map in std::fs::read(process.join("maps")).unwrap_or_default().lines() {
            let is_writable = matches!(map.fields().nth(1), Some([_, b'w', _, b's']));
            map.find_byte(b'/').into_iter().for_each(|start| note(&map[start..], is_writable));
        }
    }
    files
}

impl Queue {
    fn new(events: WatchFlags) -> Result<Self, String> {
        let inotify = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).map_err(|error| {
            format!("no watcher can be made ({error}); raise fs.inotify.max_user_instances")
        })?;
        let events = events | WatchFlags::ONLYDIR | WatchFlags::DONT_FOLLOW | WatchFlags::EXCL_UNLINK;
        Ok(Self { inotify: inotify.into(), events, folders: HashMap::new(), watches: HashMap::new() })
    }

    fn watch(&mut self, path: &Path, folder: &[u8]) -> Result<(), String> {
        let watch = match inotify::add_watch(&*self.inotify, path, self.events) {
            Ok(watch) => watch,
            // It is gone or closed to us. Its parent reports when that changes.
            Err(Errno::NOENT | Errno::NOTDIR | Errno::ACCESS | Errno::LOOP) if !folder.is_empty() => {
                return Ok(());
            }
            Err(Errno::NOSPC) => {
                return Err(
                    "the limit on watched folders is reached; raise fs.inotify.max_user_watches".to_owned()
                );
            }
            Err(error) => return Err(format!("{} cannot be watched: {error}", path.display())),
        };
        // A folder that has moved keeps its watch.
        if let Some(earlier) = self.folders.insert(watch, folder.into()) {
            self.watches.remove(&earlier);
        }
        self.watches.insert(folder.into(), watch);
        Ok(())
    }

    fn unwatch(&mut self, folder: &[u8]) {
        if let Some(watch) = self.watches.remove(folder) {
            self.folders.remove(&watch);
            let _ = inotify::remove_watch(&*self.inotify, watch);
        }
    }

    /// Passes on what is queued now, as folder, name and event. `false` if events were lost.
    fn drain(&mut self, mut handle: impl FnMut(&[u8], &[u8], ReadFlags)) -> bool {
        // Bounded, so that a busy writer cannot keep a call here.
        let mut queued = rustix::io::ioctl_fionread(&*self.inotify).unwrap_or(u64::MAX);
        let mut buffer = [MaybeUninit::uninit(); 32 << 10];
        let mut reader = inotify::Reader::new(&*self.inotify, &mut buffer);
        let mut is_whole = true;
        while queued > 0 || !reader.is_buffer_empty() {
            let event = match reader.next() {
                Ok(event) => event,
                Err(error) => return is_whole && error == Errno::AGAIN,
            };
            let name = event.file_name().map_or(&[][..], |name| name.to_bytes());
            queued = queued.saturating_sub(16 + name.len() as u64);
            is_whole &= !event.events().intersects(ReadFlags::QUEUE_OVERFLOW | ReadFlags::UNMOUNT);
            match self.folders.get(&event.wd()) {
                Some(folder) if !name.is_empty() => handle(folder, name, event.events()),
                // No parent reports that the root is gone, and its successor can have the same inode.
                Some(folder) if folder.is_empty() => is_whole &= !event.events().contains(ReadFlags::IGNORED),
                _ => {}
            }
        }
        is_whole
    }
}
