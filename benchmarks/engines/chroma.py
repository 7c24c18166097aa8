"""Search as Open WebUI does it by default: MiniLM in PyTorch, one text at a time, and Chroma.

Each line of standard input names a function and its arguments. The answer is its result and the CPU time that it took.
"""

import json
import sys
import time
from itertools import batched

import chromadb
import numpy as np
from langchain_text_splitters import RecursiveCharacterTextSplitter
from sentence_transformers import SentenceTransformer

model = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2", device="cpu")
client = chromadb.PersistentClient(sys.argv[1], chromadb.Settings(anonymized_telemetry=False))
splitter = RecursiveCharacterTextSplitter(chunk_size=1000, chunk_overlap=100)


def add(name: str, documents: dict[str, str], real_vectors: bool) -> int:
    collection = client.get_or_create_collection(name, metadata={"hnsw:space": "cosine"})
    chunks = [(key, chunk) for key, text in documents.items() for chunk in splitter.split_text(text)]
    for batch in batched(enumerate(chunks), 5000, strict=False):
        texts = [text for _, (_, text) in batch]
        made_up = np.random.default_rng(batch[0][0]).standard_normal
        collection.add(
            ids=[str(number) for number, _ in batch],
            documents=texts,
            embeddings=model.encode(texts, batch_size=1) if real_vectors else made_up((len(texts), 384), np.float32),
            metadatas=[{"document": key, "base": name} for _, (key, _) in batch],
        )
    return len(chunks)


def search(name: str, queries: list[str], limit: int, is_filtered: bool) -> list[list[str]]:
    collection, where = client.get_collection(name), {"base": name} if is_filtered else None
    answers = (collection.query(model.encode([query]), n_results=limit, where=where) for query in queries)
    return [[each["document"] for each in answer["metadatas"][0]] for answer in answers]


if __name__ == "__main__":
    model.encode(["To warm up."])
    for line in sys.stdin:
        function, *arguments = json.loads(line)
        began = time.process_time()
        result = {"add": add, "search": search}[function](*arguments)
        print(json.dumps([result, time.process_time() - began]), flush=True)
