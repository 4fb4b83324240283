"""The build backend of the fixtures' source packages. It logs each build in ~/builds.log, for the tests to read."""

import os
import re
import zipfile


def build_wheel(folder: str, config_settings: object = None, metadata_directory: object = None) -> str:
    with open("pyproject.toml", encoding="utf-8") as file:
        name = re.findall(r"(?m)^name = .([\w-]+).$", file.read())[0]
    with open(os.path.expanduser("~/builds.log"), "a", encoding="utf-8") as log:
        print(name, file=log)
    module = name.replace("-", "_")
    files = {
        f"{module}.py": "__version__ = '1.0'\n",
        f"{module}-1.0.dist-info/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n",
        f"{module}-1.0.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{module}-1.0.dist-info/RECORD": "",
    }
    wheel = f"{module}-1.0-py3-none-any.whl"
    with zipfile.ZipFile(os.path.join(folder, wheel), "w") as archive:
        for path, text in files.items():
            archive.writestr(zipfile.ZipInfo(path), text)
    return wheel


build_editable = build_wheel
