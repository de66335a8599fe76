"""The services that people write for themselves. Both return coefficients only."""

import numpy as np
import orjson
from fastapi import FastAPI, Request, Response
from pydantic import BaseModel
from sklearn.linear_model import LinearRegression

app = FastAPI()


class Data(BaseModel):
    x: list[list[float]]
    y: list[float]


@app.post("/empty")
async def empty(request: Request):
    await request.body()
    return Response(b"{}")


@app.post("/tuned")
async def tuned(request: Request):
    body = orjson.loads(await request.body())
    x = body["x"]
    if isinstance(x, dict):
        x = np.array(list(x.values())).T
    elif isinstance(x[0], dict):
        x = [list(record.values()) for record in x]
    design = np.column_stack([np.ones(len(x)), np.array(x)])
    solution = np.linalg.lstsq(design, np.array(body["y"]))[0].tolist()
    return Response(orjson.dumps({"coefficients": solution[1:], "intercept": solution[0]}))


@app.post("/stock")
def stock(data: Data):
    model = LinearRegression().fit(data.x, data.y)
    return {"coefficients": model.coef_.tolist(), "intercept": float(model.intercept_)}


@app.get("/health")
async def health():
    return {}
