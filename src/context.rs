//! What every command starts from: the settings, and the services that are made from them.
//!
//! Each service is made when it is first needed, since `run` needs almost none and must start fast.

use std::cell::OnceCell;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::catalog::{Catalog, CatalogFiles};
use crate::disk::{self, TempPath};
use crate::env::Environments;
use crate::error::{Error, Result};
use crate::machine::{self, Machine};
use crate::model::Rules;
use crate::net::{Client, ClientOptions, Credentials};
use crate::progress::Progress;
use crate::project::Manifest;
use crate::python::{Interpreter, PythonFinder, Standalones};
use crate::registry::Registry;
use crate::settings::{Settings, variables};
use crate::store::Store;
use crate::written_origins::WrittenOrigins;

pub struct Context {
    pub settings: Settings,
    pub progress: Arc<dyn Progress>,
    /// The working folder.
    pub folder: PathBuf,
    /// Forbids running any package's code.
    pub no_build: bool,
    /// The Python that is installed into, which builds take before any other.
    pub interpreter: Option<Interpreter>,
    pub written_origins: WrittenOrigins,
    store: OnceCell<Result<Store>>,
    catalog: OnceCell<Result<Catalog>>,
    client: OnceCell<Result<Client>>,
    machine: OnceCell<Result<Machine>>,
}

impl Context {
    pub fn new(settings: Settings, progress: Arc<dyn Progress>, folder: PathBuf) -> Self {
        Self {
            settings,
            progress,
            folder,
            no_build: false,
            interpreter: None,
            written_origins: WrittenOrigins::default(),
            store: OnceCell::new(),
            catalog: OnceCell::new(),
            client: OnceCell::new(),
            machine: OnceCell::new(),
        }
    }

    pub fn manifest(&self) -> Result<Manifest> {
        Manifest::find(&self.folder)
    }

    pub fn environments(&self, project: &Path) -> Environments {
        Environments::new(project, self.settings.env_root.as_deref())
    }

    pub fn store(&self) -> Result<&Store> {
        get_or_make(&self.store, || self.open_store())
    }

    /// The cache's folder, which can be written.
    pub fn cache(&self) -> Result<&Path> {
        Ok(self.store()?.root())
    }

    /// Uses `folder` as the only cache. A catalog that was updated into the usual one still counts.
    pub fn replace_cache(&mut self, folder: &Path) {
        if let Some(cache) = self.usual_cache()
            && let CatalogFiles::Folder(update) =
                CatalogFiles::newest(&Catalog::update_folder(&cache))
        {
            self.settings.catalog.get_or_insert(update);
        }
        self.settings.cache = Some(folder.to_owned());
        self.settings.shared_caches.clear();
    }

    pub fn catalog(&self) -> Result<&Catalog> {
        get_or_make(&self.catalog, || {
            // This does not open the store, since reading the catalog must work where no cache can
            // be written.
            let cache = match self.store.get() {
                Some(Ok(store)) => Some(store.root().to_owned()),
                _ => self.usual_cache(),
            };
            Catalog::load(self.settings.catalog.as_deref(), cache.as_deref())
        })
    }

    pub fn rules(&self) -> Result<&Rules> {
        self.catalog()?.rules()
    }

    pub fn standalones(&self) -> Result<Standalones> {
        self.catalog()?.table("pythons.toml")
    }

    pub fn python_finder(&self) -> Result<PythonFinder<'_>> {
        Ok(PythonFinder {
            cache: self.cache()?,
            own: self.settings.python_dir.as_deref(),
        })
    }

    pub fn client(&self) -> Result<&Client> {
        get_or_make(&self.client, || {
            Client::new(ClientOptions {
                offline: self.settings.offline,
                timeout: self.settings.http_timeout,
                retries: self.settings.http_retries,
                connections: self.settings.connections,
                credentials: Credentials::default(),
                certificates: self.settings.extra_certificates(),
            })
        })
    }

    pub fn machine(&self) -> Result<&Machine> {
        get_or_make(&self.machine, || machine::detect(self.catalog()?))
    }

    /// A client of the indexes, with those of `manifest` if there is one.
    pub fn registry(&self, manifest: Option<&Manifest>) -> Result<Registry<'_>> {
        let store = self.store()?;
        let client = self.client()?;
        let indexes = self
            .settings
            .choose_indexes(manifest.map(Manifest::indexes), client.http.credentials())?;
        if let Some(manifest) = manifest {
            self.written_origins.add_manifest(manifest);
        }
        let catalog = self.catalog()?;
        Ok(Registry::new(
            client,
            store,
            catalog,
            indexes,
            store.root(),
            &self.progress,
        ))
    }

    fn usual_cache(&self) -> Option<PathBuf> {
        let configured = self.settings.cache.clone();
        configured.or_else(|| Some(variables::cache_home()?.join("gpuenv")))
    }

    /// A compute node's home is often read-only. The cache there is then only read, and a private
    /// one in the temporary folder takes what is new.
    fn open_store(&self) -> Result<Store> {
        let mut shared = self.settings.shared_caches.clone();
        let cause = match self.usual_cache() {
            Some(usual) => match TempPath::folder(&usual) {
                Ok(_) => return Ok(Store::new(&usual, &shared)),
                Err(error) => {
                    shared.push(usual);
                    error
                }
            },
            None => io::Error::other("there is no home folder"),
        };
        if self.settings.cache.is_some() {
            return Err(Error::from(cause).about("the cache cannot be written").hint(
                "point GPUENV_CACHE_DIR elsewhere; GPUENV_SHARED_CACHES is for a read-only cache",
            ));
        }
        let fallback = disk::private_temp_folder(&variables::temp_folder())?;
        self.progress.note(&format!(
            "The usual cache cannot be written ({}), so this run uses {}. \
             GPUENV_CACHE_DIR sets another",
            cause.kind(),
            fallback.display()
        ));
        Ok(Store::new(&fallback, &shared))
    }
}

/// A failure is remembered too, so that nothing is tried twice.
fn get_or_make<T>(cell: &OnceCell<Result<T>>, make: impl FnOnce() -> Result<T>) -> Result<&T> {
    cell.get_or_init(make).as_ref().map_err(Clone::clone)
}
