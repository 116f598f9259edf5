"""One spelling for each article's URL, whatever was added to it on the way."""

import string

import polars as pl

_NAME = r"(?:[\w-]+\.)+(?:\pL{2,}|xn--[\w-]+)"
_SCHEME = r"(?i:https?://)"
_START = rf"(?:{_SCHEME}|{_NAME}(?::\d+)?[/?])"
HOST = rf"^(?:{_SCHEME}|{_NAME}\.?(?:[:/]|$))"
URLS = rf"^{_START}\S*(?:\s[\s,;|]*{_START}\S*)*[\s,;|]*$"
"""One or more, each with a scheme or a path, since a name with a dot may be anything."""

_PARTS = (
    rf"^(?:{_SCHEME}(?P<host>[^/?#\s]+)|(?://)?(?P<bare>{_NAME}\.?(?::\d+)?))"
    r"(?P<path>/[^?#\s]*)?(?:\?(?P<query>[^#\s]*))?(?P<fragment>#\S*)?$"
)
_TRACKING = (
    r"(?:utm|pk|mtm|hsa|itm)_\w*|utm|(?:fb|g|d|tw|tt|y|ys)clid|msclkid|[gw]braid|gclsrc"
    r"|gad_(?:source|campaignid)|srsltid|_ga|_gl|igshid|igsh|mibextid|__twitter_impression"
    r"|fb_(?:action_ids|action_types|ref|source)"
    r"|ref_src|ref_url|mc_[ce]id|mkt_tok|_hsenc|_hsmi|li_fat_id|vero_(?:id|conv)|oly_(?:anon|enc)_id|_openstat"
    r"|at_(?:medium|campaign\w*|custom\d|link_\w+|ptr_name|format|bbc_team)|ns_(?:mchannel|source|campaign|"
    r"linkname|fee)|wt\.mc_id|wt_z?mc|xtor|cmpid|ocid|ncid|smid|smtyp|sr_share|guccounter|guce_referrer\w*"
)
_VALUE = "=[0-9A-Za-z_.-]*"
# Elsewhere these may name the page: WordPress searches with s, and forums number their threads with t.
_TRACKING_BY_SITE = {
    r"youtube\.com": "si|feature|t|pp|ab_channel|app",
    r"twitter\.com": "s|t|lang|cxt",
    r"facebook\.com|fb\.watch": r"sfnsn|rdid|share_url|ref|fref|__tn__|__(?:cft|xts)__[^=&]*",
    r"tiktok\.com": "_r|_t|is_from_webapp|sender_device|is_copy_url|web_id",
    r"reddit\.com": "share_id|rdt",
    r"spotify\.com": "si",
    r"substack\.com": "r|s|triedRedirect",
    r"theguardian\.com": "cmp",
    r"dailymail\.co\.uk": "ito",
}
_MIRRORS = {"x.com": "twitter.com", "youtu.be": "youtube.com"}
_SUFFIX = r"(?:com?|org|net|gov|edu|ac|or|ne|go)\.\w\w"
_UNRESERVED = string.ascii_letters + string.digits + "-._~"
_ESCAPES = {f"%{code:02X}": chr(code) if chr(code) in _UNRESERVED else f"%{code:02X}" for code in range(256)}


def parted(cell: pl.Expr, mark: str) -> pl.Expr:
    """A cell of nothing but URLs, with `mark` between them. A comma parts them only where one starts."""
    urls = pl.when(cell.str.contains(URLS)).then(cell).str.strip_chars_end(" \t\r\n,;|")
    urls = urls.str.replace_all(rf"[,;|]*\s[\s,;|]*|[,;|]+({_SCHEME}|www\.)", mark + "${1}")
    bare = pl.when(~cell.str.contains("://", literal=True)).then(urls)
    return pl.coalesce(bare.str.replace_all(rf"[,;|]+({_NAME}/)", mark + "${1}"), urls, cell)


def without_last_clicks(cell: pl.Expr) -> pl.Expr:
    """Drop the trackers at the end, where ids of clicks are mostly added. `with_canonical` does so too."""
    return cell.str.replace(rf"(?-u)(?:[?&](?:{_TRACKING}){_VALUE})+$", "")


def without_clicks(cell: pl.Expr) -> pl.Expr:
    """Blank them anywhere, as in a list. It changes nothing that `with_canonical` keeps."""
    # A ? may also stand within a parameter, where other trackers would be kept.
    cell = cell.str.replace_all(rf"\?(?:fbclid|gclid|igshid|igsh|mc_eid){_VALUE}", "?gclid=")
    return cell.str.replace_all(rf"(?-u)(?:&(?:{_TRACKING}){_VALUE})+", "&gclid=")


def host(url: pl.Expr) -> pl.Expr:
    """In lower case, and without www or m, a login or a port. Null for what is neither a URL nor a host."""
    parts = url.str.extract_groups(_PARTS).struct
    return _plain_host(pl.coalesce(parts["host"], parts["bare"])).str.replace(r"\.?:\d+$", "")


def path(url: pl.Expr) -> pl.Expr:
    """In lower case, and without a final slash. A video's id is part of it, so that one is not all."""
    url = _long_form(url).str.replace(r"(youtube\.com/watch)/?\?(?:[^#]*&)?v=([\w-]+).*", "${1}/${2}")
    return (
        url.str.extract_groups(_PARTS)
        .struct["path"]
        .str.strip_chars_end("/")
        .str.to_lowercase()
        .fill_null("")
    )


def with_canonical(rows: pl.LazyFrame, name: str) -> pl.LazyFrame:
    """Respell the URLs in a column. Its other cells stay as they are."""
    url = pl.col(name).str.replace_many(_ESCAPES, ascii_case_insensitive=True)
    url = _long_form(without_last_clicks(url))
    rows = rows.with_columns(url.str.extract_groups(_PARTS).alias("<url>")).unnest("<url>", separator="")
    site, path, query, fragment = (pl.col(f"<url>{part}") for part in ("host", "path", "query", "fragment"))
    # Each parameter gets an & of its own on both sides, so that one match cannot use up the next one's.
    fenced = "&" + query.str.replace_all(r"&(?:amp;)*", "&&") + "&"
    rows = rows.with_columns(
        _plain_host(pl.coalesce(site, "<url>bare")).alias("<url>host"),
        _without(fenced, _TRACKING).alias("<url>query"),
    )
    own = [
        _without(pl.when(site.str.contains(rf"(?:^|\.)(?:{hosts})$")).then(query), names)
        for hosts, names in _TRACKING_BY_SITE.items()
    ]
    kept = pl.coalesce(*own, query).str.extract_all("[^&]+").list.sort().list.join("&")
    route = fragment.str.replace_all(rf"(?i)[?&](?:{_TRACKING})=[^&]*", "")
    whole = pl.concat_str(
        "https://" + site,
        path.str.replace(rf"(?i)(?:;jsessionid|&(?:{_TRACKING}))=[^/]*$", "")
        .str.strip_chars_end("/")
        .fill_null(""),
        ("?" + kept).str.strip_suffix("?").fill_null(""),
        route.str.extract(r"^(#(?:!/?|/)[^/].*?)/?$").fill_null(""),  # a route, and not a place on the page
    )
    return rows.with_columns(pl.coalesce(whole, name).alias(name)).drop(pl.selectors.starts_with("<url>"))


def _long_form(url: pl.Expr) -> pl.Expr:
    short = rf"^{_SCHEME}?(?i:(?:www\.)?youtu\.be)/([\w-]+)/?(?:[?&]|(#)|$)"
    return url.str.replace(short, "https://youtube.com/watch?v=${1}&${2}")


def _plain_host(host: pl.Expr) -> pl.Expr:
    host = host.str.to_lowercase().str.replace_all(r"^(?:.*@)?(?:www\d?\.)?|\.?(?::(?:80|443)?)?$", "")
    # m.me is a site, and mobile.co.uk another.
    is_mobile = host.str.contains(r"^m(?:obile)?\..+\.") & ~host.str.contains(rf"^\w+\.{_SUFFIX}(?::|$)")
    return pl.when(is_mobile).then(host.str.replace(r"^\w+\.", "")).otherwise(host).replace(_MIRRORS)


def _without(query: pl.Expr, names: str) -> pl.Expr:
    return query.str.replace_all(rf"(?i)&(?:{names})(?:=[^&]*)?&", "")
