/* OpenSSL looks for the trusted certificates where the distribution that built it keeps them. This
 * takes the place of that answer in the archive, which must find them on any. SSL_CERT_FILE still
 * comes first. */
#include <stddef.h>
#include <unistd.h>

const char *__wrap_X509_get_default_cert_file(void);

const char *__wrap_X509_get_default_cert_file(void) {
    static const char *const places[] = {
        "/etc/ssl/certs/ca-certificates.crt", /* Debian, Ubuntu, Alpine */
        "/etc/pki/tls/certs/ca-bundle.crt",   /* Red Hat, Amazon Linux */
        "/etc/ssl/ca-bundle.pem",             /* SUSE */
    };
    for (size_t i = 0; i < sizeof places / sizeof *places; i++)
        if (!access(places[i], R_OK))
            return places[i];
    return "/etc/ssl/cert.pem";
}
