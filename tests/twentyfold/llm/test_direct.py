import asyncio
import gzip
import ssl
from contextlib import aclosing, asynccontextmanager, suppress
from datetime import UTC, datetime, timedelta

import httpx
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from twentyfold.llm import connections
from twentyfold.llm.connections import Connections

pytestmark = pytest.mark.anyio
OK = b"HTTP/1.1 200 OK\r\ncontent-length: 2\r\n\r\nok"
ZIPPED = gzip.compress(b"ok")


@asynccontextmanager
async def serving(answer, *, closes=False, tls=None, host="127.0.0.1"):
    """A function that posts to a server with one answer, and its end of each connection."""
    accepted = []

    async def handle(reader, writer):
        accepted.append(writer)
        with suppress(ConnectionError):
            while line := await reader.readline():
                if line == b"body\n":
                    writer.write(answer)
                    if closes:
                        break
        writer.close()

    server = await asyncio.start_server(handle, "127.0.0.1", 0, ssl=tls)
    url = httpx.URL(f"http{'s' if tls else ''}://{host}:{server.sockets[0].getsockname()[1]}")
    try:
        async with aclosing(Connections(url, "models.m")) as pool:
            yield lambda: pool.post(url, {}, b"body\n", 10), accepted
    finally:
        server.close()
        for writer in accepted:
            writer.transport.abort()


@pytest.mark.parametrize(
    ("answer", "closes"),
    [
        (OK, False),
        (b"HTTP/1.1 103 Early Hints\r\n\r\n" + OK, False),
        (
            b"HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n1\r\no\r\n1\r\nk\r\n0\r\n\r\n",
            False,
        ),
        (
            OK.replace(b"2\r\n\r\nok", b"%d\r\ncontent-encoding: gzip\r\n\r\n" % len(ZIPPED))
            + ZIPPED,
            False,
        ),
        (b"HTTP/1.0 200 OK\r\n\r\nok", True),
        (OK.replace(b"OK\r\n", b"OK\r\nconnection: close\r\n"), True),
    ],
)
async def test_a_reply_is_read_in_any_framing_and_its_connection_used_again(answer, closes):
    async with serving(answer, closes=closes) as (post, accepted):
        assert [(await post()).text for _ in range(3)] == ["ok"] * 3
    assert len(accepted) == (3 if closes else 1)


@pytest.mark.parametrize("noticed", [False, True])
async def test_what_a_server_says_to_an_idle_connection_answers_no_request(noticed):
    async with serving(OK) as (post, accepted):
        await post()
        accepted[0].write(b"HTTP/1.1 408 Request Timeout\r\ncontent-length: 0\r\n\r\n")
        if noticed:
            await asyncio.sleep(0.02)
        assert ((await post()).status_code, len(accepted)) == (200, 2)


@pytest.mark.parametrize("answer", [b"", OK[:12], OK[:-1], b"SSH-2.0\r\n\r\n"])
async def test_a_reply_that_breaks_off_is_an_error(answer):
    async with serving(answer, closes=True) as (post, _):
        with pytest.raises(httpx.RemoteProtocolError):
            await post()


@pytest.fixture
def certificate(tmp_path):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name, day = x509.Name.from_rfc4514_string("CN=localhost"), timedelta(days=1)
    made = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    made = made.add_extension(x509.SubjectAlternativeName([x509.DNSName("localhost")]), False)
    pem = serialization.Encoding.PEM
    private = key.private_bytes(
        pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    (tmp_path / "own.pem").write_bytes(private + made.sign(key, hashes.SHA256()).public_bytes(pem))
    return tmp_path / "own.pem"


async def test_tls_needs_a_trusted_certificate_for_that_host(certificate, monkeypatch):
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate)
    async with serving(OK, tls=tls, host="localhost") as (post, _):
        with pytest.raises(httpx.ConnectError, match="verify failed"):
            await post()
    trusted = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    trusted.load_verify_locations(certificate)
    monkeypatch.setattr(connections, "_trusted", lambda: trusted)
    async with serving(OK, tls=tls) as (post, _):
        with pytest.raises(httpx.ConnectError, match="mismatch"):
            await post()
    async with serving(OK, tls=tls, host="localhost") as (post, accepted):
        assert [(await post()).text for _ in range(2)] == ["ok", "ok"]
    assert len(accepted) == 1
