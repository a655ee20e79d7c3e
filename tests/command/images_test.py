"""Image files that cannot be decoded get one line that says why, and none from the libraries."""

import struct
import unittest
import zlib

from support import FIXTURES, CommandTest, thaw

GRAPH = FIXTURES / "frozen" / "images.pb"


def chunk(kind, data):
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


def grey_png(width, height, rows, extra=b""):
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 8, 0, 0, 0, 0))
    data = chunk(b"IDAT", zlib.compress(b"".join(b"\0" + row for row in rows)))
    return b"\x89PNG\r\n\x1a\n" + header + extra + data + chunk(b"IEND", b"")


class ImagesTest(CommandTest):
    def decode(self, content, status=0):
        path = self.write("image", content)
        return thaw("run", GRAPH, "--input", f"png={path}", "--output", "out/png", status=status)

    def assert_refused(self, content, words):
        message = self.decode(content, status=1).stderr
        self.assertIn(words, message)
        self.assertEqual(message.count("\n"), 1, message)

    def jpeg(self):
        pixels = [[[x * 8, y * 8, x * y % 256] for x in range(32)] for y in range(32)]
        inputs, folder = self.write("in.json", f'{{"pixels": {pixels}}}'), self.scratch / "out"
        thaw("run", GRAPH, "--inputs", inputs, "--output", "jpeg", "--out-dir", folder)
        (path,) = folder.iterdir()
        return path.read_bytes()

    def test_a_warning_is_not_printed(self):
        done = self.decode(grey_png(2, 1, [b"\0\7"], chunk(b"gAMA", b"too long")))
        self.assertIn("[[[0],[7]]]", done.stdout.replace(" ", ""))
        self.assertEqual(done.stderr, "")

    def test_damaged_files(self):
        png, jpeg = grey_png(2, 1, [b"ab"]), self.jpeg()
        self.decode(jpeg)
        self.assert_refused(png[:-20], "cut short")
        self.assert_refused(png[:20] + b"\1" + png[21:], "CRC")
        self.assert_refused(grey_png(2, 2, [b"ab"]), "PNG image is not valid")
        self.assert_refused(jpeg[:-100], "cut short")
        self.assert_refused(jpeg[:3] + b"\xd9", "JPEG image is not valid")

    def test_sizes_are_bounded(self):
        jpeg = self.jpeg()
        sizes = jpeg.index(b"\xff\xc0") + 5
        self.assert_refused(jpeg[:sizes] + b"\xf0\0\xf0\0" + jpeg[sizes + 4 :], "too large")
        self.assert_refused(grey_png(100_000, 100_000, []), "too large")

    def test_other_formats_are_named(self):
        self.assert_refused(b"GIF89a" + bytes(20), "GIF")
        self.assert_refused(b"", "neither a PNG nor a JPEG")


if __name__ == "__main__":
    unittest.main()
