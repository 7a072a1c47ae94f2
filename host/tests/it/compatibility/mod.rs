//! What was built or stored with a release must work in every later one. These fixtures are never made again.

mod release_0_1;
mod release_0_2;
mod release_0_3;

use crate::support::service::Service;
use crate::support::*;
use sha2::Digest;
use std::path::Path;

const RELEASES: [&str; 3] = ["0.1", "0.2", "0.3"];

fn fixture(release: &str, name: &str) -> String {
    root().join("host/tests/fixtures").join(release).join(name).to_str().unwrap().into()
}

fn copy_folder(from: &str, to: &Path) {
    for file in files_in(Path::new(from)) {
        let copy = to.join(file.strip_prefix(from).unwrap());
        std::fs::create_dir_all(copy.parent().unwrap()).unwrap();
        std::fs::copy(file, copy).unwrap();
    }
}

/// `start` opens the copy of a data folder as it is, or migrates it.
fn serve_copy(data: &str, site: &Site, start: fn(&mut Service)) -> Service {
    let mut service = Service::stopped(site, Setup::Alone, &["--keep", "3650days"]);
    copy_folder(data, service.data.path());
    start(&mut service);
    service
}

#[test]
fn the_fixtures_are_unchanged() {
    for release in RELEASES {
        let fixture = |name: &str| fixture(release, name);
        let sums = std::fs::read_to_string(fixture("SHA256SUMS")).unwrap();
        assert_eq!(sums.lines().count() + 1, files_in(Path::new(&fixture(""))).len(), "every fixture has its sum");
        for (sum, name) in sums.lines().filter_map(|line| line.split_once("  ")) {
            assert_eq!(hex::encode(sha2::Sha256::digest(std::fs::read(fixture(name)).unwrap())), sum, "{name}");
        }
    }
}
