"""A team as a model: the part of OpenAI's API that clients and chat front ends need."""
