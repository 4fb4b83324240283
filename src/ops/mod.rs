mod index_scan;
pub use index_scan::*;
use crate::{catalog::*, error::*, model::*, net::*, registry::*, store::*, wheel::*, progress::*};
pub struct Context { pub progress: std::sync::Arc<dyn Progress>, pub c: Catalog, pub client: Client, pub store: Store }
impl Context {
    pub fn catalog(&self) -> Result<&Catalog> { Ok(&self.c) }
    pub fn rulebook(&self) -> Result<&Rulebook> { self.c.rulebook() }
    pub fn scan(&self, w: &Wanted, r: &Rules) -> Result<(Scan, Sha256)> { self.store.scan(&self.client, w, r, &self.progress) }
    pub fn registry(&self, _: Option<()>) -> Result<Registry<'_>> {
        let default = uv_distribution_types::IndexLocations::default().default_index().unwrap().url().to_string().parse().unwrap();
        Ok(Registry::new(&self.client, &self.store, &self.c, Indexes{default, pytorch: None, named: vec![], mirror: None}, self.store.root(), &self.progress))
    }
}
struct P; impl Progress for P { fn note(&self, m: &str) { eprintln!("{m}") } }
pub fn tmp() {
    let cache = std::path::Path::new("/tmp/w/scancache");
    let client = Client::new(Options{offline:false, timeout: std::time::Duration::from_secs(120), retries: 5, connections: 16, credentials: Default::default()}).unwrap();
    let c = Context { progress: std::sync::Arc::new(P), c: Catalog::open(Some("index".as_ref()), cache).unwrap(), client, store: Store::new(cache, &[]) };
    let args: Vec<_> = std::env::args().skip(1).collect();
    if args[0].ends_with(".whl") { let f = fs_err::File::open(&args[0]).unwrap(); let d = Directory::read_file(&f).unwrap();
      let s = Scan::of_stream(std::io::BufReader::with_capacity(256<<10, f), &d, &Rules::default()).unwrap();
      for b in s.binaries { if !b.entries.is_empty() || b.unreadable.is_some() { println!("{}", serde_json::to_string(&b).unwrap()); } } return; }
    let names: Vec<PackageName> = args.iter().map(|a| a.parse().unwrap()).collect();
    let s = scan_index(&c, "index".as_ref(), &names, &[]).unwrap(); println!("{}", serde_json::to_string(&s).unwrap());
}
