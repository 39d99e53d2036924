//! Tests that must hold wherever the workspace is.

/// Makes the tests `NAME::local` and `NAME::ssh` of each `async fn NAME(location: Location)`.
macro_rules! local_and_ssh {
    ($($test:ident),* $(,)?) => {$(
        mod $test {
            #[tokio::test]
            async fn local() {
                super::$test(crate::rig::Location::Local).await;
            }

            #[tokio::test]
            async fn ssh() {
                super::$test(crate::rig::Location::Ssh).await;
            }
        }
    )*};
}
pub(crate) use local_and_ssh;
