<?php
// Runs before every PHP script of a probe. If the script is PHPUnit, it adds options to it.

(function () {
    $folder = getenv('DIFFBISECT_TESTS');
    $arguments = $_SERVER['argv'] ?? [''];
    $isPhpunit = PHP_SAPI === 'cli' && preg_match('/^phpunit[\d.-]*(\.phar)?$/', basename($arguments[0]));
    if (!$folder || !$isPhpunit || preg_grep('/^--log-teamcity/', $arguments)) {
        return;
    }
    // A PHPUnit that a test starts is left alone.
    putenv('DIFFBISECT_TESTS');
    unset($_ENV['DIFFBISECT_TESTS'], $_SERVER['DIFFBISECT_TESTS']);

    $log = __DIR__ . '/' . uniqid('', true) . '.teamcity';
    $added = ['--log-teamcity', $log];
    $filter = file_get_contents(__DIR__ . '/filter');
    if ($filter !== '' && !preg_grep('/^--filter/', $arguments)) { // PHPUnit takes only one
        array_push($added, '--filter', $filter);
    }
    array_splice($arguments, 1, 0, $added);
    $_SERVER['argv'] = $GLOBALS['argv'] = $arguments;
    $_SERVER['argc'] = $GLOBALS['argc'] = count($arguments);

    // A fatal error is in no log. It ends a test, or the loading of the last test file.
    register_shutdown_function(function () use ($log) {
        $error = error_get_last();
        if ($error && $error['type'] & (E_ERROR | E_PARSE | E_COMPILE_ERROR)) {
            $files = preg_grep('/Test\.php$/', get_included_files());
            $text = "PHP Fatal error:  {$error['message']} in {$error['file']} on line {$error['line']}";
            file_put_contents("$log.fatal", end($files) . "\n$text");
        }
    });
})();

// This file has taken the place of the user's own auto_prepend_file, which must still run.
if ($diffbisectReplaced = (function () {
    $replaced = '';
    foreach (array_map('trim', explode(',', php_ini_loaded_file() . ',' . php_ini_scanned_files())) as $ini) {
        if ($ini !== '' && basename($ini) !== 'diffbisect.ini') {
            $replaced = @parse_ini_file($ini)['auto_prepend_file'] ?? $replaced;
        }
    }
    return $replaced;
})()) {
    require $diffbisectReplaced;
}
unset($diffbisectReplaced);
