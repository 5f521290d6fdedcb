"""A program that uploads its input. pyarrow cannot give up an upload, but a process can be killed.

It imports nothing of minddata, so as to start quickly. Its first line of input is JSON.
"""

import json
import os
import sys

from pyarrow import fs

_CHUNK_BYTES = 80 << 20  # pyarrow sends it as parts of 10 MiB, side by side


def main() -> None:
    uri, key, left = json.loads(sys.stdin.buffer.readline())
    try:
        sink = fs.FileSystem.from_uri(uri)[0].open_output_stream(key, compression=None)
        while left:
            if not (chunk := sys.stdin.buffer.read(min(left, _CHUNK_BYTES))):
                raise EOFError("the file ends early")
            sink.write(chunk)
            sink.flush()  # or the whole file would queue up in memory
            left -= len(chunk)
        sink.close()
    except Exception as error:
        print(error, flush=True)
        os._exit(1)  # any other way out closes the stream, which publishes what it has
    os._exit(0)


if __name__ == "__main__":
    main()
