"""Reaches the network as QGIS does: with its proxy, its sign-in and its certificates."""

from __future__ import annotations

from urllib.parse import quote

from qgis.core import QgsBlockingNetworkRequest, QgsFeedback, QgsNetworkAccessManager
from qgis.PyQt.QtCore import QUrl
from qgis.PyQt.QtNetwork import QNetworkProxy, QNetworkProxyQuery, QNetworkRequest

from ..process import BackendError, CancelledError
from .micromamba import RELEASE

_SCHEMES = {
    QNetworkProxy.ProxyType.HttpProxy: "http",
    QNetworkProxy.ProxyType.HttpCachingProxy: "http",
    QNetworkProxy.ProxyType.Socks5Proxy: "socks5h",
}


def download(url: str, feedback: QgsFeedback) -> bytes:
    request = QgsBlockingNetworkRequest()
    outcome = request.get(QNetworkRequest(QUrl(url)), forceRefresh=True, feedback=feedback)
    if feedback.isCanceled():
        raise CancelledError
    if outcome != QgsBlockingNetworkRequest.ErrorCode.NoError:
        raise BackendError(
            f"{url} could not be downloaded: {request.errorMessage()}. Check the connection and "
            'the proxy under Settings > Options > Network, or give a "Folder of ready files".'
        )
    return bytes(request.reply().content())


def proxy_variables() -> dict[str, str]:
    """The proxy that QGIS would use for the internet, as micromamba and pip read it."""
    manager = QgsNetworkAccessManager.instance()
    proxy, *_ = manager.proxyFactory().queryProxy(QNetworkProxyQuery(QUrl(RELEASE)))
    if proxy.type() not in _SCHEMES or not proxy.hostName():
        return {}
    sign_in = f"{quote(proxy.user(), safe='')}:{quote(proxy.password(), safe='')}@"
    address = f"{sign_in if proxy.user() else ''}{proxy.hostName()}:{proxy.port()}"
    variables = dict.fromkeys(
        ("HTTP_PROXY", "HTTPS_PROXY"), f"{_SCHEMES[proxy.type()]}://{address}"
    )
    excluded = [QUrl.fromUserInput(url).host() for url in manager.noProxyList()]
    if any(excluded):
        variables["NO_PROXY"] = ",".join(filter(None, excluded))
    # Where names have case, the lower one wins.
    return variables | {name.lower(): value for name, value in variables.items()}
