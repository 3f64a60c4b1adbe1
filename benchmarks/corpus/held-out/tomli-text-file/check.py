import io

import tomli

assert tomli.load(io.StringIO("port = 80\n")) == {"port": 80}
