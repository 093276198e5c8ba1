"""A client that shows PostgreSQL's protocol message by message, where a driver would hide it."""

import base64
import hashlib
import hmac
import socket
import struct
from urllib.parse import unquote, urlsplit

PROTOCOL = 3 << 16
CANCEL_REQUEST = 1234 << 16 | 5678
SSL_REQUEST = 1234 << 16 | 5679
PATIENCE_SECONDS = 60


def strings(*texts):
    return b"".join(text.encode() + b"\0" for text in texts)


def counted(code, items):
    return struct.pack(f">H{len(items)}{code}", len(items), *items)


def packet(body):
    return struct.pack(">I", len(body) + 4) + body


def message(kind, body=b""):
    return kind.encode() + packet(body)


def query(sql):
    return message("Q", strings(sql))


def parse(sql, name="", types=()):
    return message("P", strings(name, sql) + counted("I", types))


def bind(*values, statement="", portal="", formats=(), results=()):
    body = strings(portal, statement) + counted("H", formats) + struct.pack(">H", len(values))
    for value in values:
        body += struct.pack(">i", -1) if value is None else struct.pack(">i", len(value)) + value
    return message("B", body + counted("H", results))


def describe(target, name=""):
    return message("D", strings(target + name))


def execute(portal="", limit=0):
    return message("E", strings(portal) + struct.pack(">I", limit))


def close(target, name=""):
    return message("C", strings(target + name))


SYNC = message("S")
FLUSH = message("H")


def fields_of(body):
    return {chr(field[0]): field[1:].decode() for field in body.split(b"\0") if field}


def row_of(body):
    values, rest = [], body[2:]
    while rest:
        (size,) = struct.unpack_from(">i", rest)
        values.append(None if size < 0 else rest[4:4 + size])
        rest = rest[4 + max(size, 0):]
    return tuple(values)


def columns_of(body):
    columns, rest = [], body[2:]
    while rest:
        name, _, rest = rest.partition(b"\0")
        _, _, oid, _, _, is_binary = struct.unpack_from(">IHIhiH", rest)
        columns.append(f"{name.decode()}:{oid}" + ":binary" * is_binary)
        rest = rest[18:]
    return " ".join(columns)


def summary(kind, body):
    """A row as a tuple of bytes, and anything else as its type and what matters of it."""
    if kind == "D":
        return row_of(body)
    if kind in "EN":
        return f"{kind} {fields_of(body)['C']}"
    if kind == "T":
        return f"T {columns_of(body)}"
    if kind == "t":
        return " ".join(["t", *(str(oid) for (oid,) in struct.iter_unpack(">I", body[2:]))])
    if kind in "CZSd":
        return f"{kind} " + body.rstrip(b"\0").replace(b"\0", b"=").decode()
    return kind


class Wire:
    """A connection to the one module that the URL names. `fields` are its latest error's."""

    def __init__(self, url):
        self.url = urlsplit(url)
        self.socket = socket.create_connection((self.url.hostname, self.url.port), PATIENCE_SECONDS)
        self.input = self.socket.makefile("rb")
        self.fields, self.key = {}, b""

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.input.close()
        self.socket.close()

    def send(self, *messages):
        self.socket.sendall(b"".join(messages))

    def read(self):
        """The next message, or (None, b"") once the server has closed the connection."""
        try:
            header = self.input.read(5)
        except ConnectionResetError:
            header = b""
        if not header:
            return None, b""
        kind, body = chr(header[0]), self.input.read(struct.unpack(">I", header[1:])[0] - 4)
        if kind == "E":
            self.fields = fields_of(body)
        if kind == "K":
            self.key = body
        return kind, body

    def ask(self, *messages, until="Z"):
        """Sends the messages, and summarises the answers up to one of type `until`."""
        self.send(*messages)
        answers = []
        while True:
            kind, body = self.read()
            answers.append(summary(kind, body) if kind else "closed")
            if kind in (until, None):
                return answers

    def sign_in(self, password=None, version=PROTOCOL, **parameters):
        """Summarises what the server says, but for the steps of SCRAM."""
        parameters = {"user": self.url.username, "database": self.url.path[1:], **parameters}
        pairs = strings(*(text for pair in parameters.items() for text in pair), "")
        answers = self.ask(packet(struct.pack(">I", version) + pairs), until="R")
        if answers.pop() == "closed":
            return answers + ["closed"]
        if self.url.password:
            self.prove(unquote(self.url.password) if password is None else password)
        return answers + [answer for answer in self.ask() if answer != "R"]

    def prove(self, password):
        first = b"n=,r=a-fixed-nonce"
        self.send(message("p", strings("SCRAM-SHA-256") + struct.pack(">I", 3 + len(first))
                          + b"n,," + first))
        challenge = self.read()[1][4:]
        nonce, salt, rounds = (part[2:] for part in challenge.split(b","))
        salted = hashlib.pbkdf2_hmac("sha256", password.encode(), base64.b64decode(salt),
                                     int(rounds))
        key, final = hmac.digest(salted, b"Client Key", "sha256"), b"c=biws,r=" + nonce
        signature = hmac.digest(hashlib.sha256(key).digest(), b",".join([first, challenge, final]),
                                "sha256")
        proof = bytes(a ^ b for a, b in zip(key, signature))
        self.send(message("p", final + b",p=" + base64.b64encode(proof)))

    def cancel(self, key=None):
        """Returns once the server has acted on the request."""
        with Wire(self.url.geturl()) as other:
            other.ask(packet(struct.pack(">I", CANCEL_REQUEST) + (key or self.key)))


def signed_in(url):
    wire = Wire(url)
    answers = wire.sign_in()
    assert answers[-1] == "Z I", answers
    return wire
