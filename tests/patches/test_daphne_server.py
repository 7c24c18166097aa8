import inspect
import socket

import pytest
from daphne import http_protocol

MB = 1024 * 1024


def test_daphne_still_reads_whole_bodies_with_no_limit_of_its_own():
    """When this fails, see whether Daphne now does what the patch does."""
    assert {"gotLength", "handleContentChunk"}.isdisjoint(vars(http_protocol.WebRequest))
    assert "self.content.read(buffer_size)" in inspect.getsource(http_protocol.WebRequest.process)


@pytest.mark.parametrize(("kind", "size"), [("application/json", 17 * MB), ("multipart/form-data", 600 * MB)])
def test_an_oversized_request_is_refused_before_its_body_is_sent(site, kind, size):
    with socket.create_connection(("127.0.0.1", site.port), timeout=30) as connection:
        head = f"POST /api/v1/teams HTTP/1.1\r\nHost: localhost\r\nContent-Type: {kind}\r\nContent-Length: {size}\r\n"
        connection.sendall(f"{head}\r\n".encode())
        answer = connection.recv(1000).decode()
    assert answer.startswith("HTTP/1.1 413")
    assert "20 attachments of 25 MB" in answer


def test_a_body_of_unstated_length_is_refused_too(site):
    refusal = site.api.post("/teams", content=(b" " * MB for _ in range(17)))
    assert refusal.status_code == 413
    assert "200,000 characters" in refusal.json()["detail"]
